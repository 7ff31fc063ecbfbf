"""Everything that answers the PathTracker question, behind one protocol and one registry."""
