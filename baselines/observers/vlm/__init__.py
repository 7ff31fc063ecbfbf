"""Video-language models behind an OpenAI-compatible endpoint."""
