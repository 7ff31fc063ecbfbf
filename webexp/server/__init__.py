"""Running a study: checking it, serving it, and piloting it with simulated participants."""
