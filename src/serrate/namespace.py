"""The public functions and classes that ``import serrate`` gives at once.

They are gathered here, and not in ``__init__``, so that `serrate.physics` can use them as an
analysis would, with no cycle of imports.
"""

from serrate.array.array import Array as Array
from serrate.array.array import Record as Record
from serrate.array.behaviors import register_behavior as register_behavior
from serrate.gradients import pytrees as _pytrees  # noqa: F401  Registers them with JAX.
from serrate.io.json.to_json import to_json as to_json
from serrate.io.parquet.from_parquet import from_parquet as from_parquet
from serrate.io.parquet.to_parquet import to_parquet as to_parquet
from serrate.io.schema.registry import register_schema as register_schema
from serrate.operations import dates as _dates
from serrate.operations import numpy_functions as _numpy_functions  # noqa: F401  Registers them.
from serrate.operations import strings as _strings
from serrate.operations.combinatorics.argcartesian import argcartesian as argcartesian
from serrate.operations.combinatorics.argcombinations import argcombinations as argcombinations
from serrate.operations.combinatorics.cartesian import cartesian as cartesian
from serrate.operations.combinatorics.combinations import combinations as combinations
from serrate.operations.comparison.almost_equal import almost_equal as almost_equal
from serrate.operations.comparison.array_equal import array_equal as array_equal
from serrate.operations.conversion import _fallback  # noqa: F401  (registers itself)
from serrate.operations.conversion.backend import backend as backend
from serrate.operations.conversion.from_arrow import from_arrow as from_arrow
from serrate.operations.conversion.from_awkward import from_awkward as from_awkward
from serrate.operations.conversion.from_buffers import from_buffers as from_buffers
from serrate.operations.conversion.from_cupy import from_cupy as from_cupy
from serrate.operations.conversion.from_iter import from_iter as from_iter
from serrate.operations.conversion.from_jax import from_jax as from_jax
from serrate.operations.conversion.from_numpy import from_numpy as from_numpy
from serrate.operations.conversion.to_arrow import to_arrow as to_arrow
from serrate.operations.conversion.to_arrow_table import to_arrow_table as to_arrow_table
from serrate.operations.conversion.to_awkward import to_awkward as to_awkward
from serrate.operations.conversion.to_backend import to_backend as to_backend
from serrate.operations.conversion.to_buffers import to_buffers as to_buffers
from serrate.operations.conversion.to_cupy import to_cupy as to_cupy
from serrate.operations.conversion.to_dense import to_dense as to_dense
from serrate.operations.conversion.to_jax import to_jax as to_jax
from serrate.operations.conversion.to_list import to_list as to_list
from serrate.operations.conversion.to_numpy import to_numpy as to_numpy
from serrate.operations.conversion.typetracer import typetracer as typetracer
from serrate.operations.elementwise import ufunc as _ufunc  # noqa: F401  (registers itself)
from serrate.operations.elementwise.angle import angle as angle
from serrate.operations.elementwise.clip import clip as clip
from serrate.operations.elementwise.digitize import digitize as digitize
from serrate.operations.elementwise.imag import imag as imag
from serrate.operations.elementwise.interp import interp as interp
from serrate.operations.elementwise.isclose import isclose as isclose
from serrate.operations.elementwise.isin import isin as isin
from serrate.operations.elementwise.nan_to_num import nan_to_num as nan_to_num
from serrate.operations.elementwise.real import real as real
from serrate.operations.elementwise.require import require as require
from serrate.operations.elementwise.round import round as round
from serrate.operations.elementwise.searchsorted import searchsorted as searchsorted
from serrate.operations.elementwise.take import take as take
from serrate.operations.elementwise.where import where as where
from serrate.operations.execution.compute import compute as compute
from serrate.operations.execution.explain import explain as explain
from serrate.operations.execution.necessary_columns import necessary_columns as necessary_columns
from serrate.operations.missing.drop_none import drop_none as drop_none
from serrate.operations.missing.fill_none import fill_none as fill_none
from serrate.operations.missing.is_none import is_none as is_none
from serrate.operations.missing.mask import mask as mask
from serrate.operations.missing.nan_to_none import nan_to_none as nan_to_none
from serrate.operations.missing.pad_none import pad_none as pad_none
from serrate.operations.numpy_functions.stack import stack as stack
from serrate.operations.partitioning.from_dask_array import from_dask_array as from_dask_array
from serrate.operations.partitioning.from_delayed import from_delayed as from_delayed
from serrate.operations.partitioning.from_map import from_map as from_map
from serrate.operations.partitioning.map_items import map_items as map_items
from serrate.operations.partitioning.map_partitions import map_partitions as map_partitions
from serrate.operations.partitioning.map_rows import map_rows as map_rows
from serrate.operations.partitioning.sample import sample as sample
from serrate.operations.partitioning.to_dask_array import to_dask_array as to_dask_array
from serrate.operations.partitioning.to_dask_dataframe import to_dask_dataframe as to_dask_dataframe
from serrate.operations.rearranging.flip import flip as flip
from serrate.operations.rearranging.repeat import repeat as repeat
from serrate.operations.rearranging.roll import roll as roll
from serrate.operations.rearranging.tile import tile as tile
from serrate.operations.rearranging.unstack import unstack as unstack
from serrate.operations.records.fields import fields as fields
from serrate.operations.records.follow import follow as follow
from serrate.operations.records.is_tuple import is_tuple as is_tuple
from serrate.operations.records.parameters import parameters as parameters
from serrate.operations.records.unzip import unzip as unzip
from serrate.operations.records.with_field import with_field as with_field
from serrate.operations.records.with_name import with_name as with_name
from serrate.operations.records.with_parameter import with_parameter as with_parameter
from serrate.operations.records.without_field import without_field as without_field
from serrate.operations.records.without_parameters import without_parameters as without_parameters
from serrate.operations.records.zip import zip as zip
from serrate.operations.records.zip_no_broadcast import zip_no_broadcast as zip_no_broadcast
from serrate.operations.reducers.all import all as all
from serrate.operations.reducers.any import any as any
from serrate.operations.reducers.argmax import argmax as argmax
from serrate.operations.reducers.argmin import argmin as argmin
from serrate.operations.reducers.count import count as count
from serrate.operations.reducers.count_nonzero import count_nonzero as count_nonzero
from serrate.operations.reducers.cumulative_sum import cumulative_sum as cumulative_sum
from serrate.operations.reducers.max import max as max
from serrate.operations.reducers.min import min as min
from serrate.operations.reducers.nanargmax import nanargmax as nanargmax
from serrate.operations.reducers.nanargmin import nanargmin as nanargmin
from serrate.operations.reducers.nanmax import nanmax as nanmax
from serrate.operations.reducers.nanmin import nanmin as nanmin
from serrate.operations.reducers.nanprod import nanprod as nanprod
from serrate.operations.reducers.nansum import nansum as nansum
from serrate.operations.reducers.prod import prod as prod
from serrate.operations.reducers.ptp import ptp as ptp
from serrate.operations.reducers.sum import sum as sum
from serrate.operations.sorting.argsort import argsort as argsort
from serrate.operations.sorting.sort import sort as sort
from serrate.operations.sorting.top_k import top_k as top_k
from serrate.operations.sorting.top_k_indices import top_k_indices as top_k_indices
from serrate.operations.sorting.top_k_values import top_k_values as top_k_values
from serrate.operations.statistics.corr import corr as corr
from serrate.operations.statistics.covar import covar as covar
from serrate.operations.statistics.linear_fit import linear_fit as linear_fit
from serrate.operations.statistics.mean import mean as mean
from serrate.operations.statistics.median import median as median
from serrate.operations.statistics.moment import moment as moment
from serrate.operations.statistics.nanmean import nanmean as nanmean
from serrate.operations.statistics.nanstd import nanstd as nanstd
from serrate.operations.statistics.nanvar import nanvar as nanvar
from serrate.operations.statistics.quantile import quantile as quantile
from serrate.operations.statistics.softmax import softmax as softmax
from serrate.operations.statistics.std import std as std
from serrate.operations.statistics.var import var as var
from serrate.operations.structure.broadcast_arrays import broadcast_arrays as broadcast_arrays
from serrate.operations.structure.concatenate import concatenate as concatenate
from serrate.operations.structure.copy import copy as copy
from serrate.operations.structure.firsts import firsts as firsts
from serrate.operations.structure.flatten import flatten as flatten
from serrate.operations.structure.from_regular import from_regular as from_regular
from serrate.operations.structure.full_like import full_like as full_like
from serrate.operations.structure.is_valid import is_valid as is_valid
from serrate.operations.structure.local_index import local_index as local_index
from serrate.operations.structure.num import num as num
from serrate.operations.structure.ones_like import ones_like as ones_like
from serrate.operations.structure.place import place as place
from serrate.operations.structure.ravel import ravel as ravel
from serrate.operations.structure.run_lengths import run_lengths as run_lengths
from serrate.operations.structure.singletons import singletons as singletons
from serrate.operations.structure.to_packed import to_packed as to_packed
from serrate.operations.structure.to_regular import to_regular as to_regular
from serrate.operations.structure.type import type as type
from serrate.operations.structure.unflatten import unflatten as unflatten
from serrate.operations.structure.validity_error import validity_error as validity_error
from serrate.operations.structure.values_astype import values_astype as values_astype
from serrate.operations.structure.zeros_like import zeros_like as zeros_like
from serrate.operations.tables.group_by import group_by as group_by
from serrate.operations.tables.join import join as join
from serrate.operations.tables.sort_by import sort_by as sort_by
from serrate.operations.types.broadcast_fields import broadcast_fields as broadcast_fields
from serrate.operations.types.categories import categories as categories
from serrate.operations.types.enforce_type import enforce_type as enforce_type
from serrate.operations.types.from_categorical import from_categorical as from_categorical
from serrate.operations.types.is_categorical import is_categorical as is_categorical
from serrate.operations.types.merge_option_of_records import (
    merge_option_of_records as merge_option_of_records,
)
from serrate.operations.types.merge_union_of_records import (
    merge_union_of_records as merge_union_of_records,
)
from serrate.operations.types.strings_astype import strings_astype as strings_astype

dt = _dates
str = _strings
