# Each target sets up the environment that it needs. Pass options as ARGS="...".
PYTHON ?= python3
JOBS ?= 2

.PHONY: demo test lint docs benchmark
.DELETE_ON_ERROR:

demo: .venv-demo/installed
	@.venv-demo/bin/serrate demo $(ARGS)

# The tests start many workers, which would each compile the sources if bytecode is not written.
test: .venv/installed
	.venv/bin/python -m compileall -q src
	.venv/bin/pytest -n $(JOBS) --dist loadfile $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/installed
	.venv/bin/mkdocs build --quiet

benchmark: .venv/installed
	@.venv/bin/python -m benchmarks targets $(ARGS)

# Dependency groups need pip 25.1.
.venv/installed: pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet "pip>=25.1"
	.venv/bin/python -m pip install --quiet --editable . --group test --group lint --group benchmark
	touch $@

# The same packages, and CuPy. It is kept apart, since other libraries change when they find it.
.venv-gpu/installed: .venv/installed
	test -x .venv-gpu/bin/python || $(PYTHON) -m venv .venv-gpu
	.venv/bin/python -c 'import site; print(f"import site; site.PREFIXES += {site.PREFIXES}; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$(.venv-gpu/bin/python -c 'import site; print(site.getsitepackages()[0])')/tests.pth"
	.venv/bin/python -m pip --python .venv-gpu/bin/python install --quiet --group simulator
	touch $@

.venv-demo/installed: pyproject.toml
	test -x .venv-demo/bin/python || $(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@
