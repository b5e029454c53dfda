"""The sizes of a PointCFormer, and its switches."""

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from pc_enhance.config import Settings

NORM_GROUPS = 4
Three = tuple[PositiveInt, PositiveInt, PositiveInt]


class PointCFormerConfig(Settings):
    """The defaults are the paper's, for PCN."""

    input_points: PositiveInt = 2048
    output_points: PositiveInt = 16_384
    #: Numbers that describe the whole cloud, beside its points. The paper has none.
    context: NonNegativeInt = 0

    #: After the first edge convolution, and after each scale-tailored stage.
    extractor_points: Three = (1024, 512, 256)
    extractor_widths: Three = (96, 192, 384)
    neighbours: int = Field(default=16, ge=2)
    #: M of R2: the nearest neighbours whose mean edge is the trend.
    trend_neighbours: PositiveInt = 4

    heads: PositiveInt = 6
    encoder_blocks: PositiveInt = 6
    decoder_blocks: PositiveInt = 8
    #: The width of the pooled vectors, and of the layers around them.
    global_width: int = Field(default=1024, ge=8)

    queries: PositiveInt = 512
    #: Input points that compete with the predicted centres for a place among the queries.
    input_candidates: NonNegativeInt = 256
    denoising_queries: NonNegativeInt = 64

    #: Input points beside the proxies: at the start, and after the first of the two stages.
    correction_points: tuple[PositiveInt, PositiveInt] = (1536, 512)
    correction_widths: Three = (16, 24, 28)

    #: Table 5's modules. LGRP is R1 and R2; with neither, a stage is a plain edge convolution.
    spatial_relation: bool = True
    feature_relation: bool = True
    global_attention: bool = True
    correction: bool = True

    @property
    def width(self) -> int:
        return self.extractor_widths[-1]

    @property
    def patch_points(self) -> int:
        return self.output_points // self.queries

    @property
    def sampled_points(self) -> int:
        """The longest run of farthest points that any module takes."""
        corrected = self.correction_points[0] if self.correction else 0
        return max(
            self.extractor_points[0], corrected, self.input_candidates, self.denoising_queries
        )

    @model_validator(mode="after")
    def _fits_together(self) -> "PointCFormerConfig":
        if self.output_points % self.queries:
            raise ValueError("output_points must be a multiple of queries")
        if self.sampled_points > self.input_points:
            raise ValueError("no module can take more points than input_points")
        for name in ("extractor_points", "correction_points"):
            if list(getattr(self, name)) != sorted(getattr(self, name), reverse=True):
                raise ValueError(f"{name} must not rise")
        if self.trend_neighbours >= self.neighbours:
            raise ValueError("trend_neighbours must be less than neighbours")
        if any(width % self.heads for width in self.extractor_widths):
            raise ValueError("extractor_widths must be multiples of heads")
        if any(width % NORM_GROUPS for width in self.extractor_widths + self.correction_widths):
            raise ValueError(f"widths must be multiples of {NORM_GROUPS}")
        return self


PCN = PointCFormerConfig()
SHAPENET_55 = PointCFormerConfig(
    output_points=8192,
    extractor_points=(640, 256, 128),
    queries=256,
    input_candidates=128,
    correction_points=(768, 256),
)


class VehicleConfig(PointCFormerConfig):
    """The shipped size. Its points and context are those of `pipelines.vehicles.crops`."""

    input_points: PositiveInt = 256
    output_points: PositiveInt = 4096
    context: int = Field(default=10, ge=10, le=10)
    extractor_points: Three = (96, 48, 24)
    extractor_widths: Three = (32, 64, 96)
    neighbours: int = Field(default=8, ge=2)
    trend_neighbours: PositiveInt = 3
    heads: PositiveInt = 2
    encoder_blocks: PositiveInt = 2
    decoder_blocks: PositiveInt = 2
    global_width: int = Field(default=192, ge=8)
    queries: PositiveInt = 64
    input_candidates: NonNegativeInt = 0
    denoising_queries: NonNegativeInt = 4
    correction_points: tuple[PositiveInt, PositiveInt] = (48, 16)
    correction_widths: Three = (16, 16, 16)
