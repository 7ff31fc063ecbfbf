from .scene import Scene as Scene
from .settings import SceneSettings as SceneSettings
