"""Functions of strings and bytes, exported as `sr.str`.

Each applies at any depth, and leaves whatever is not a string as it is. They run on the host,
through Arrow's kernels.
"""

from serrate.operations.strings.capitalize import capitalize
from serrate.operations.strings.center import center
from serrate.operations.strings.count_substring import count_substring
from serrate.operations.strings.count_substring_regex import count_substring_regex
from serrate.operations.strings.ends_with import ends_with
from serrate.operations.strings.extract_regex import extract_regex
from serrate.operations.strings.find_substring import find_substring
from serrate.operations.strings.find_substring_regex import find_substring_regex
from serrate.operations.strings.index_in import index_in
from serrate.operations.strings.is_alnum import is_alnum
from serrate.operations.strings.is_alpha import is_alpha
from serrate.operations.strings.is_ascii import is_ascii
from serrate.operations.strings.is_decimal import is_decimal
from serrate.operations.strings.is_digit import is_digit
from serrate.operations.strings.is_in import is_in
from serrate.operations.strings.is_lower import is_lower
from serrate.operations.strings.is_numeric import is_numeric
from serrate.operations.strings.is_printable import is_printable
from serrate.operations.strings.is_space import is_space
from serrate.operations.strings.is_title import is_title
from serrate.operations.strings.is_upper import is_upper
from serrate.operations.strings.join import join
from serrate.operations.strings.join_element_wise import join_element_wise
from serrate.operations.strings.length import length
from serrate.operations.strings.lower import lower
from serrate.operations.strings.lpad import lpad
from serrate.operations.strings.ltrim import ltrim
from serrate.operations.strings.ltrim_whitespace import ltrim_whitespace
from serrate.operations.strings.match_like import match_like
from serrate.operations.strings.match_substring import match_substring
from serrate.operations.strings.match_substring_regex import match_substring_regex
from serrate.operations.strings.repeat import repeat
from serrate.operations.strings.replace_slice import replace_slice
from serrate.operations.strings.replace_substring import replace_substring
from serrate.operations.strings.replace_substring_regex import replace_substring_regex
from serrate.operations.strings.reverse import reverse
from serrate.operations.strings.rpad import rpad
from serrate.operations.strings.rtrim import rtrim
from serrate.operations.strings.rtrim_whitespace import rtrim_whitespace
from serrate.operations.strings.slice import slice
from serrate.operations.strings.split_pattern import split_pattern
from serrate.operations.strings.split_pattern_regex import split_pattern_regex
from serrate.operations.strings.split_whitespace import split_whitespace
from serrate.operations.strings.starts_with import starts_with
from serrate.operations.strings.swapcase import swapcase
from serrate.operations.strings.title import title
from serrate.operations.strings.to_categorical import to_categorical
from serrate.operations.strings.trim import trim
from serrate.operations.strings.trim_whitespace import trim_whitespace
from serrate.operations.strings.upper import upper

__all__ = [
    "capitalize",
    "center",
    "count_substring",
    "count_substring_regex",
    "ends_with",
    "extract_regex",
    "find_substring",
    "find_substring_regex",
    "index_in",
    "is_alnum",
    "is_alpha",
    "is_ascii",
    "is_decimal",
    "is_digit",
    "is_in",
    "is_lower",
    "is_numeric",
    "is_printable",
    "is_space",
    "is_title",
    "is_upper",
    "join",
    "join_element_wise",
    "length",
    "lower",
    "lpad",
    "ltrim",
    "ltrim_whitespace",
    "match_like",
    "match_substring",
    "match_substring_regex",
    "repeat",
    "replace_slice",
    "replace_substring",
    "replace_substring_regex",
    "reverse",
    "rpad",
    "rtrim",
    "rtrim_whitespace",
    "slice",
    "split_pattern",
    "split_pattern_regex",
    "split_whitespace",
    "starts_with",
    "swapcase",
    "title",
    "to_categorical",
    "trim",
    "trim_whitespace",
    "upper",
]
