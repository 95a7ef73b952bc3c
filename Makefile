# Shortcuts that also set the machine up. The build itself is CMake's: see CMakePresets.json.

PYTHON ?= python3
WARNINGS_AS_ERRORS ?= OFF
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=

INSTALL_PACKAGES := PYTHON="$(PYTHON)" scripts/install_packages.sh
VENV_PYTHON := .venv/bin/python
PYTEST := $(VENV_PYTHON) -m pytest -q
OPERATORS_DOC := PYTHONPATH=build/release/python $(VENV_PYTHON) scripts/operators_doc.py
CONFIGURE := cmake --log-level=WARNING --preset
WITH_TESTS := -DTERCEL_BUILD_TESTS=ON -DTERCEL_BUILD_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(VENV_PYTHON)"
CLANG := $$(command -v clang++-22 || echo clang++)
MAVEN := mvn --batch-mode --quiet --file bindings/java/pom.xml
RELEASE := release -DTERCEL_WARNINGS_AS_ERRORS=$(WARNINGS_AS_ERRORS)

# Python is not built with ASan, so the runtime must be loaded first, and with it the C++ library, whose
# exceptions it intercepts. Python also leaves memory unfreed at exit, on purpose.
UNDER_ASAN = ASAN_OPTIONS=detect_leaks=0:abort_on_error=1 UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)"

EMULATED_ARM := qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a72
# It has dotprod and i8mm. These tests run each with them, and without.
NEWEST_ARM := qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu max
INTEGER_TESTS := tests/optimize/test_integer_*.py
ARM_TESTS := tests/arm tests/ops tests/conformance/test_backend.py
SANITIZED_TESTS := tests/ops tests/optimize tests/conformance tests/limits tests/quantize tests/cli tests/recordings \
  tests/compare/test_compare.py tests/codegen/test_compile.py tests/profile --ignore tests/profile/test_html.py \
  tests/import/keras/test_layouts.py tests/import/keras/test_bad_files.py
# `make test` runs these too. A second time would not fit in CI's 45 minutes.
ifndef QUICK
ARM_TESTS += tests/optimize
endif

.PHONY: help demo test test-java test-arm test-libcxx docs lint sanitize sanitize-threads fuzz bench bench-data bench-firmware bench-java bench-operators bench-pictures bench-planning bench-quantize bench-reliability bench-reports test-models wheel check-packages clean arm-build test-packages test-build
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' Makefile

demo: ## Build the command, classify handwritten digits with it, and write a profile
	@$(INSTALL_PACKAGES) build
	$(CONFIGURE) $(RELEASE) -DTERCEL_BUILD_TESTS=OFF -DTERCEL_BUILD_PYTHON=OFF -DTERCEL_BUILD_JAVA=OFF
	cmake --build --preset release
	@examples/digits/demo.sh build/release/src/cli/tercel build/digits.html

test: test-build test-java ## Run the C++, Python and Java tests
	ctest -j2 --test-dir build/release --output-on-failure
	TERCEL_BUILD_DIR=build/release $(PYTEST) -n auto --ignore tests/packages/test_java.py
	$(OPERATORS_DOC) --check

test-java: test-build ## Build the jar, test it, and use it outside the checkout
	$(MAVEN) package
	TERCEL_BUILD_DIR=build/release $(PYTEST) tests/packages/test_java.py

test-arm: .venv/tests.installed arm-build ## Cross-build the runtime for aarch64, and test it under qemu
	ctest -j2 --test-dir build/aarch64-tests --output-on-failure
	TERCEL_BUILD_DIR=build/aarch64-tests TERCEL_RUNNER="$(EMULATED_ARM) build/aarch64-tests/tests/arm/tercel_runner" \
	  $(PYTEST) -n auto $(ARM_TESTS) --ignore-glob '$(INTEGER_TESTS)'
	TERCEL_BUILD_DIR=build/aarch64-tests TERCEL_RUNNER="$(NEWEST_ARM) build/aarch64-tests/tests/arm/tercel_runner" \
	  $(PYTEST) -n auto $(INTEGER_TESTS)

test-libcxx: ## Build the command with Clang and libc++, and run the demo with it (installs them)
	@$(INSTALL_PACKAGES) build libcxx
	CXX=$(CLANG) $(CONFIGURE) libcxx
	cmake --build --preset libcxx
	examples/digits/demo.sh build/libcxx/src/cli/tercel build/libcxx/digits.html

docs: test-build ## Regenerate the list of operators
	$(OPERATORS_DOC)

lint: .venv/tests.installed ## Run clang-format, clang-tidy, javac, ruff and mypy
	@$(INSTALL_PACKAGES) lint
	$(CONFIGURE) tidy $(WITH_TESTS)
	scripts/check_cpp.sh build/tidy
	$(MAVEN) -Pbench test-compile
	$(VENV_PYTHON) -m ruff format --check
	$(VENV_PYTHON) -m ruff check
	$(VENV_PYTHON) -m mypy

sanitize: .venv/tests.installed ## Run the tests under ASan and UBSan
	$(CONFIGURE) sanitize $(WITH_TESTS)
	cmake --build --preset sanitize
	UBSAN_OPTIONS=print_stacktrace=1 ctest -j2 --test-dir build/sanitize --output-on-failure
	TERCEL_BUILD_DIR=build/sanitize $(UNDER_ASAN) $(PYTEST) -n auto --capture=sys $(SANITIZED_TESTS)

sanitize-threads: test-packages ## Run the tests of threads under TSan
	$(CONFIGURE) sanitize-threads
	cmake --build --preset sanitize-threads
	TSAN_OPTIONS=halt_on_error=1 build/sanitize-threads/tests/tercel_thread_tests --gtest_brief=1

fuzz: test-build ## Fuzz each parser for FUZZ_SECONDS (installs Clang)
	@$(INSTALL_PACKAGES) fuzz
	CXX=$(CLANG) $(CONFIGURE) fuzz
	cmake --build --preset fuzz
	TERCEL_BUILD_DIR=build/release PYTHONPATH=tests $(VENV_PYTHON) fuzz/seeds.py build/fuzz/seeds
	fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

bench: test-build .venv/bench.installed ## Race ONNX Runtime, OpenVINO, MNN, ncnn and LiteRT (installs PyTorch)
	$(VENV_PYTHON) bench/models.py
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/race.py --output build/bench
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/quantized_speed.py
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/generation.py

bench-operators: test-build .venv/bench.installed ## Time each operator by itself, against ONNX Runtime and OpenVINO
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/operators.py

bench-quantize: test-build ## Set the accuracy of quantize beside that of ONNX Runtime's quantiser
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/quantized_accuracy.py

bench-data: test-build ## Read and score 1 GB data sets, against numpy.loadtxt
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/datasets.py

bench-pictures: test-build .venv/bench.installed ## Score 10,000 pictures, against Pillow with ONNX Runtime
	$(VENV_PYTHON) bench/models.py mobilenet_v3_small mobilenet_v2 resnet8
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/pictures.py

bench-firmware: test-build .venv/bench.installed ## Count instructions on emulated Cortex-Ms, against CMSIS-NN and emx-onnx-cgen
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/firmware_int8.py
	$(VENV_PYTHON) bench/models.py mlp gesture_conv1d lstm kws_dscnn resnet8
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/firmware.py

bench-java: test-build .venv/bench.installed ## Time a tiny model's call from Java, against ONNX Runtime's
	$(VENV_PYTHON) bench/models.py mlp gesture_conv1d
	$(MAVEN) -Pbench test-compile exec:exec

bench-planning: test-build .venv/bench.installed ## Time a language model's new cache length, and long Loops
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/planning.py

bench-reliability: test-build ## Load 100,000 nodes, and watch memory over 100,000 runs
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/growth.py

bench-reports: test-build ## Report a million tasks, and race msprof-analyze (installs it)
	TERCEL_BUILD_DIR=build/release $(VENV_PYTHON) bench/reports.py

test-models: test-java .venv/bench.installed ## Download trained models, and compare with ONNX Runtime
	TERCEL_BUILD_DIR=build/release $(PYTEST) -m models tests/models

wheel: .venv/wheel.installed ## Put a self-contained wheel and an sdist in dist/
	$(VENV_PYTHON) scripts/make_wheel.py dist

check-packages: test-build .venv/wheel.installed ## Build each package from the sources, and use it outside the checkout
	TERCEL_BUILD_DIR=build/release $(PYTEST) -m "not models" tests/packages

clean: ## Remove all builds and the Python environment
	rm -rf build dist .venv

test-packages:
	@$(INSTALL_PACKAGES) build test

arm-build:
	@$(INSTALL_PACKAGES) build arm
	@scripts/fetch_arm_libraries.sh
	$(CONFIGURE) aarch64-tests -DTERCEL_WARNINGS_AS_ERRORS=$(WARNINGS_AS_ERRORS)
	cmake --build --preset aarch64-tests

# The demo's build with more targets, so that nothing is compiled twice.
test-build: .venv/tests.installed
	$(CONFIGURE) $(RELEASE) $(WITH_TESTS) -DTERCEL_BUILD_JAVA=ON
	cmake --build --preset release

.venv/tests.installed: tests/requirements.txt tests/requirements_no_deps.txt | test-packages
	"$(PYTHON)" -m venv .venv
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps -r $(word 2,$^)
	@touch $@

.venv/wheel.installed: scripts/wheel_requirements.txt
	@$(INSTALL_PACKAGES) build python
	"$(PYTHON)" -m venv .venv
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.venv/bench.installed: bench/requirements.txt .venv/tests.installed
	$(VENV_PYTHON) -m pip install --disable-pip-version-check -r $<
	@touch $@
