"""The errors that pc_enhance raises on purpose. Each message is one line that names the cause."""


class PcEnhanceError(Exception):
    """Base class: the command prints these without a traceback."""


class ConfigError(PcEnhanceError, ValueError):
    """A setting is unknown or out of range."""


class CloudError(PcEnhanceError, ValueError):
    """A cloud, message or point file cannot be read or written."""


class WeightsError(PcEnhanceError, ValueError):
    """A weight file or checkpoint cannot be used."""


class BackendError(PcEnhanceError, RuntimeError):
    """A back end cannot be built or run. The message gives the remedy."""


class NotFinite(BackendError):
    """One cloud can cause this, so the back end may well be sound."""

    def __init__(self, message: str = "the model returned NaN or infinity") -> None:
        super().__init__(message)
