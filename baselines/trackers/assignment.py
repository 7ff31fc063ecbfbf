"""The assignment problem, for compiled loops, which cannot call SciPy's solver."""

import numpy as np

from baselines.compiling import compiled


@compiled
def assign(cost: np.ndarray) -> np.ndarray:
    """Each row's column in the cheapest matching; -1 for the rows left over when columns are fewer.

    Shortest augmenting paths with dual prices (Jonker and Volgenant 1987). Costs must be finite.
    """
    flip = cost.shape[0] > cost.shape[1]
    rows, columns = min(cost.shape), max(cost.shape)
    row_price, column_price = np.zeros(rows), np.zeros(columns)
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    distance, came_from, settled = np.zeros(columns), np.full(columns, -1), np.full(columns, 0)
    for new_row in range(rows):
        for column in range(columns):
            distance[column], settled[column] = np.inf, 0
        row, reach, nearest = new_row, 0.0, -1
        while row >= 0:
            nearest = -1
            for column in range(columns):
                if settled[column]:
                    continue
                step = cost[column, row] if flip else cost[row, column]
                through = reach + step - row_price[row] - column_price[column]
                if through < distance[column]:
                    distance[column], came_from[column] = through, row
                # Among equals a free column ends the search soonest.
                if (
                    nearest < 0
                    or distance[column] < distance[nearest]
                    or (distance[column] == distance[nearest] and row_of[nearest] >= 0 > row_of[column])
                ):
                    nearest = column
            settled[nearest], reach, row = 1, distance[nearest], row_of[nearest]

        row_price[new_row] += reach
        for column in range(columns):
            if settled[column] and column != nearest:
                row_price[row_of[column]] += reach - distance[column]
                column_price[column] -= reach - distance[column]
        while nearest >= 0:
            row = came_from[nearest]
            row_of[nearest] = row
            column_of[row], nearest = nearest, column_of[row]
    return row_of if flip else column_of
