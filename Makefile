PYTHON ?= python3
VENV ?= .venv
# The torch to install where there is none, such as torch==2.8.0.
TORCH ?= torch
PYTEST_ARGS ?=

BIN := $(VENV)/bin

# A sourced ROS 2 is used as it is. Without one, rclpy comes from PyPI.
ifdef ROS_DISTRO
ROS := $(ROS_DISTRO)
else
ROS := wheels
ROS_EXTRA := ,ros
endif
EXTRAS_demo := sim
EXTRAS_dev := dev

# The version of package $(2) that the interpreter $(1) sees, if any.
version = $(shell $(1) -c "import importlib.metadata as m; print(m.version('$(2)'))" 2>/dev/null)
# ROS and JetPack's torch live in the system's packages, and were built against its numpy.
USE_SYSTEM = $(ROS_DISTRO)$(call version,$(PYTHON),torch)
KEEP_TORCH = $(addprefix torch===,$(call version,$(BIN)/python,torch))
KEEP_NUMPY = $(if $(filter 1.%,$(call version,$(BIN)/python,numpy)),'numpy<2')

.PHONY: demo soak test lint install gpu-check

demo: $(VENV)/.installed-demo
	$(BIN)/python -m pc_enhance.ros.demo

soak: $(VENV)/.installed-demo
	$(BIN)/python -m pc_enhance.ros.soak

# The pytest plugins that come with ROS fail to load in a newer pytest.
test: install
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed-dev

# Needs no virtual environment and no network.
gpu-check:
	$(PYTHON) benchmarks/gpu_check.py

$(VENV)/.installed-%: setup.py $(VENV)/.ros-$(ROS)
	$(BIN)/python -m pip install '$(or $(KEEP_TORCH),$(TORCH))' $(KEEP_NUMPY) \
	  -e '.[$(EXTRAS_$*)$(ROS_EXTRA)]'
	touch $@

$(VENV)/.ros-$(ROS):
	@if ls $(VENV)/.ros-* >/dev/null 2>&1; then \
	  echo "$(VENV) was set up for another ROS 2: remove it, or name another with VENV=" >&2; exit 1; fi
	test -x $(BIN)/pip || $(PYTHON) -m venv $(if $(USE_SYSTEM),--system-site-packages) $(VENV)
	$(BIN)/python -m pip install 'pip>=23'
	touch $@
