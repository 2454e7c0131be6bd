"""Lazy, partitioned arrays for nested, ragged data."""

from serrate.operations.execution.compute import compute as compute
from serrate.operations.execution.explain import explain as explain
from serrate.operations.execution.necessary_columns import necessary_columns as necessary_columns
