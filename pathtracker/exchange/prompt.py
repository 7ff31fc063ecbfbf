"""The one question that is put to every language model."""

# Every sentence is true of every design and factor, so no track needs a prompt of its own. Published scores
# rest on these very words.
PROMPT = """\
You are shown a video, or its frames in order. Small dots move smoothly on a dark background.
Small square outlines mark places and do not move: one is blue, and one or more are red.
In the first frame there is a dot at the centre of each red square. Each such dot is a target.
Follow every target to the last frame. Dots may cross each other and may be hidden for a while.
If there are grey bars, dots keep moving behind them. If dots change colour, follow the dot, not its colour.
In the last frame there is a dot at the centre of the blue square. Is that dot a target?
Answer with one word: yes or no.
"""
