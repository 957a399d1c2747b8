"""What a build recipe is written with: the source tree, the terms of a build, and Bazel's conventions."""
