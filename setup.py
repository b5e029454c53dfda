from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "pc_enhance"
ROOT = Path(__file__).parent
MANIFEST = ElementTree.parse(ROOT / "package.xml")
MAINTAINER = next(MANIFEST.iter("maintainer"))

# embreex and the ROS packages have no wheels for Arm Linux.
NOT_ARM = '; platform_machine != "aarch64"'
SIM = ["trimesh", "embreex" + NOT_ARM]
TRAIN = [*SIM, "h5py", "pillow"]
VIEW = ["viser"]
EXPORT = ["onnx", "onnxruntime"]
ROS = ["ros-rclpy[fastrtps]", "ros-sensor-msgs", "ros-diagnostic-msgs", "ros-visualization-msgs"]
# torch brings a setuptools that is too new for colcon, and for Ubuntu 22.04's packaging.
COLCON = ["numpy<2", "setuptools<80", "packaging>=24.2"]
TOOLS = [
    "ruff",
    "mypy",
    "types-PyYAML",
    "import-linter>=2.18",
    "fpsample",
]
# The packaging tests build a wheel without the network.
TEST = ["pytest>=7", "hypothesis", "setuptools", "wheel", *TRAIN, *VIEW, *EXPORT]

# `colcon build --symlink-install` runs this file in a folder that lacks trt_plugins/. The package
# is then a link into the checkout, and finds the sources there.
PLUGINS = {f"{NAME}.trt_plugins": "trt_plugins"} if (ROOT / "trt_plugins").is_dir() else {}
PLUGIN_SOURCES = ["CMakeLists.txt", "*.cmake", "*.cu", "*.cuh", "*.cpp", "*.h", "*.hpp"]


def files(pattern: str) -> list[str]:
    return sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(pattern))


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MAINTAINER.text,
    maintainer_email=MAINTAINER.get("email"),
    python_requires=">=3.10",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), *PLUGINS],
    package_dir=PLUGINS,
    package_data={
        NAME: [
            "weights/*.safetensors",
            "weights/*.md",
            "training/configs/*.yaml",
            "evaluation/*.html",
        ],
        f"{NAME}.trt_plugins": [*PLUGIN_SOURCES, *(f"*/{name}" for name in PLUGIN_SOURCES)],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", files("launch/*.launch.py")),
        (f"share/{NAME}/config", files("config/*.*")),
    ],
    zip_safe=False,
    install_requires=[
        "torch",  # Any version satisfies this, so pip keeps JetPack's own build.
        "numpy",
        "pydantic>=2",
        "safetensors",
        "pyyaml",
        "tqdm>=4.60",  # pip would keep the system's, and Ubuntu 22.04 has 4.57.
        "scipy",
        "numba",
        "pykdtree",
        "threadpoolctl>=3",
        "rosbags>=0.11.9,<0.12",
        "mcap",
        "pypcd4>=1.4",
        "python-neo-lzf",
        "polars>=1.30",
        "matplotlib>=3.5",
        "jinja2",
    ],
    extras_require={
        "sim": SIM,
        "train": TRAIN,
        "view": VIEW,
        "export": EXPORT,
        "tensorrt": ["pycuda", "onnx"],
        "colcon": COLCON,
        "ros": [name + NOT_ARM for name in ROS],
        "test": TEST,  # Without pytest under this name, `colcon test` runs nothing and passes.
        "dev": [*TEST, *TOOLS],
    },
    entry_points={
        "console_scripts": [
            "pc_enhance = pc_enhance.cli.main:main",
            "upsample_node = pc_enhance.ros.upsample_node:main",
            "complete_node = pc_enhance.ros.complete_node:main",
            "enhance_node = pc_enhance.ros.enhance_node:main",
            "kitti_player = pc_enhance.ros.kitti_player:main",
        ]
    },
)
