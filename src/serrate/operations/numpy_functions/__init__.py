"""NumPy's functions, where their signatures are not those of Serrate's operations.

Importing this package registers them.
"""

from serrate.operations.numpy_functions import axes as axes
from serrate.operations.numpy_functions import counting as counting
from serrate.operations.numpy_functions import elementwise as elementwise
from serrate.operations.numpy_functions import matrices as matrices
from serrate.operations.numpy_functions import quantiles as quantiles
from serrate.operations.numpy_functions import reductions as reductions
from serrate.operations.numpy_functions import searching as searching
from serrate.operations.numpy_functions import shapes as shapes
