from .loop import fit as fit
from .task import Budget as Budget
from .task import Task as Task
