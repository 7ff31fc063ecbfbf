from .scene import Scene as Scene
from .settings import SceneSettings as SceneSettings
from .writing import write_scenes as write_scenes
