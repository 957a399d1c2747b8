"""The one judgement of whether GPU code runs on a target."""
