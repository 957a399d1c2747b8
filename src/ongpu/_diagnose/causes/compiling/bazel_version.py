from ongpu._diagnose.causes import Cause, Clue, ClueReading, Facts, Step
from ongpu._diagnose.steps import by_hand, is_plain_word
from ongpu._packages.signs import certain, guess, likely, possible

CAUSE = Cause(
    __name__,
    title="The source does not accept this Bazel",
    explanation="""\
Each release of TensorFlow or JAX builds with one Bazel, or a narrow range of them, and a distribution's is seldom
among those. Newer sources name it in .bazelversion. Older ones check it in configure.py, and the oldest fail on
build rules that Bazel has since removed. `ongpu build` finds the right one for TensorFlow.""",
)


def fix(facts: Facts) -> list[Step]:
    install = by_hand("Install Bazelisk as `bazel`. It runs the release that the source's .bazelversion names.")
    if facts.state and is_plain_word(facts.state):
        return [install, Step(reason=f"Have it run Bazel {facts.state}.", env={"USE_BAZEL_VERSION": facts.state})]
    pin = "Where there is no such file, set USE_BAZEL_VERSION to a release in the range that the message gives."
    return [install, by_hand(pin)]


def read_release(clue: Clue) -> ClueReading:
    """Take the release that the message names: of a range, that is the end nearest to what is installed."""
    wanted = clue.groups["wanted"]
    is_open_ended = ".99" in wanted  # As in "4.99.0 or lower", which is no release.
    return ClueReading(facts=clue.facts.about(state=f"{wanted.partition('.')[0]}.x" if is_open_ended else wanted))


_WANTED = r"['\"]?(?P<wanted>\d{1,2}\.\d{1,2}(?:\.\d{1,2})?)"
_TOO_OLD = "This Bazel is too old: the source needs {wanted} or later."
_TOO_NEW = "This Bazel is too new: the source accepts up to {wanted}."
_TAKEN_FOR_OLDER = "The source needs Bazel {wanted} or later, and takes this one for older."
_BEFORE_A_RELEASE = {
    r"downgrade your bazel installation to version": _TOO_NEW,
    r"upgrade your bazel installation to version": _TOO_OLD,
    r"(?:Bazel version is .{0,80}?expected at least|requires Bazel >=)": _TAKEN_FOR_OLDER,
    r"trying to build requires Bazel": "The source names Bazel {wanted}, which is not installed.",
    r"Outdated Bazel revision \(>=": _TOO_OLD,
}

SIGNS = (
    *(certain(meaning, f"{words} {_WANTED}", reader="release") for words, meaning in _BEFORE_A_RELEASE.items()),
    certain(
        "The source refuses this release of Bazel.",
        r"Bazel version .{0,60}?(?:expected at most|is too (?:old|new)|is not (?:supported|compatible))",
        r"Bazel compatibility check failed|requires? Bazel version|Bazel is not compatible with module",
    ),
    likely("No Bazel is installed.", r"Cannot find bazel\. Please install|bazel: (?:command )?not found"),
    likely(
        "The source uses what this Bazel no longer has, so it needs an older one.",
        r"native (?:new_)?(?:http_archive|git_repository|http_file|maven_jar) rule is deprecated",
        r"name '(?:new_)?(?:http_archive|git_repository|http_file)' is not defined",
        r"The `?set`? constructor for depsets is deprecated|name '(?:DATA|HOST)_CFG' is not defined",
        r"Using cfg = \"data\" on an attribute is a noop|FileType function is not available",
        r"type 'depset' is not iterable|--local_resources is deprecated\. Please use",
        r"WORKSPACE file is disabled by default in Bazel",
    ),
    likely(
        "The source's .bazelrc has an option that this Bazel does not know.",
        r"ERROR:.{0,80}?Unrecognized option: --(?:experimental|incompatible|noincompatible|enable_|noenable_|repo_env)",
        r"Unrecognized option: --(?:action_env|host_|remote_|cuda_)",
    ),
    possible(
        "The build files use the language of another release of Bazel.",
        r"\.bzl\b.{0,200}?(?:unexpected keyword|no such attribute|has no field or method|. is not defined)",
        r"use --incompatible_\w{5,60}=false",
        r"Extension (?:file )?\S{1,80}\.bzl. has errors",
        r"is not a valid cc_toolchain_suite rule|Config value .?\w{1,30}.? is not defined in any \.rc file",
    ),
    guess(r"Bazel version|version of Bazel", "<UNSUPPORTED>", "<MISMATCHED>", "<TOO_OLD>"),
)
