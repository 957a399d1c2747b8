"""Keep tokens and passwords out of whatever ongpu shows.

A value that was filled in for ${NAME} turns back into that reference. Any other secret is known by its name or its
shape, and becomes <hidden>.
"""

import os
import re
from typing import Dict, List, Mapping, Match, Sequence

REFERENCE = r"\$\{(\w+)\}"
HIDDEN = "<hidden>"

_URL = r"(?i)\b[a-z][a-z0-9+]{1,15}://[^\s'\"`<>]+"
_LOGIN = r"(?i)((?:https?|ftp|socks\w{0,2})://)([^\s/]*)@"
_REFERRING_LOGIN = rf"[^:]*:(?:{REFERENCE})+|(?:{REFERENCE})+(?::|:x-oauth-basic)?"
_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?<![a-z])auth"
    r"|(?:api|access|secret|private|license|auth|account)[_-]?key|(?-i:[A-Z]_(?:KEY|PAT|PASS)))"
)
_VALUE = r"""(?:(?P<quote>\\?["'])(?P<quoted>[^"'\\\n]{1,4096})(?=(?P=quote))|(?P<bare>[^\s"'`,;&)\\]+))"""
_NAMED = (
    rf"(?i){_SECRET_NAME}(?:\\?[\"'])?(?P<joint>=|: ?| = ){_VALUE}",
    rf"(?i)(?<![\w-])(?:-[\w-]{{0,60}}?|-D \w{{0,60}}?|ENV \w{{0,60}}?){_SECRET_NAME}(?P<joint> +)(?!-){_VALUE}",
    rf"(?i)(?:authorization[\"']?: ?[\"']?(?:basic|token|bearer)|(?P<prose>\bbearer))(?P<joint> +){_VALUE}",
    rf"(?i)[?&](?:[\w-]{{0,20}}signature|sig|key|jwt)(?P<joint>=){_VALUE}",
    rf"\bcurl\b[^\n|;]{{0,300}}? (?:-u|--user) ?[^\s:]{{0,100}}(?P<joint>):{_VALUE}",
)
_SHAPE = r"\b(?:(?:hf|gh[pousr]|github_pat)_|(?:sk|glpat|nvapi|pypi|xox[a-z])-|AKIA|ASIA|eyJ)[\w.-]{16,}"
# Most text has none of these, and is passed without compiling a pattern.
_NAME_MARKS = "token secret passw passphrase _pass credential auth key _pat bearer sig jwt curl"
_SHAPE_MARKS = ("hf_", "gh", "github_pat", "sk-", "glpat", "nvapi", "pypi-", "xox", "AKIA", "ASIA", "eyJ")
_NO_SECRET = r"(?i)[$<\[{(=…].*|id=.*|\*+|true|false|none|null|to|or|and|is|in|for|with|if|must|option|flag|argument"
_OF_A_TOKENIZER = r"(?i)(?:eos|bos|pad|unk|sep|cls|mask|next|start|end|stop|per)[_ -]$"
_LONG = 8  # A shorter value may well be an ordinary word or number.

_starts: Dict[str, str] = {}  # The start of a URL as it was used, and as it was written.
_names: Dict[str, str] = {}  # A value that was filled in, and its variable.


def remember(written: str, values: Dict[str, str]) -> None:
    """Take note that this URL was used with these values for its references."""
    for name, value in values.items():
        _names[value] = name
    plain = re.sub(_LOGIN, r"\1", written)
    for reference in re.finditer(REFERENCE, plain):
        start = plain[: reference.end()]
        _starts[_as_used(start, values)] = start


def with_references(text: str) -> str:
    """The text with the URLs that were filled in, and those below them, spelled as they were written."""
    for used in sorted(_starts, key=len, reverse=True):
        if _as_used(_starts[used], os.environ) != used:
            continue  # A program that calls the API has changed the variable since.
        scheme, joint, rest = used.partition("://")
        end = r"(?![a-z0-9])" if used[-1:].isalnum() else ""
        pattern = rf"(?i){re.escape(scheme + joint)}(?:[^\s/]*@)?{_in_any_encoding(rest)}{end}"
        text = re.sub(pattern, _starts[used].replace("\\", r"\\"), text)
    return re.sub(_URL, _with_tokens_named, text) if _names else text


def is_reference(login: str) -> bool:
    """Whether a URL's `user:password` only names its secret."""
    return re.fullmatch(_REFERRING_LOGIN, login) is not None


def without_passwords(text: str) -> str:
    """The text without the logins in its URLs, but for those that are references."""
    return re.sub(_LOGIN, lambda found: found.group() if is_reference(found.group(2)) else found.group(1), text)


def is_secret_option(word: str) -> bool:
    """Whether the next word of a command is a secret."""
    return word.startswith("-") and redacted(f"{word} value") != f"{word} value" and "=" not in word


def redacted(text: str) -> str:
    """The text as it may be shown."""
    if "://" in text:
        text = without_passwords(with_references(text))
    for value, name in _names.items():
        if len(value) >= _LONG and _is_secret_variable(name):
            text = re.sub(_in_any_encoding(value), f"${{{name}}}", text)
    lowered = text.lower()
    if any(mark in lowered for mark in _NAME_MARKS.split()):
        for pattern in _NAMED:
            text = re.sub(pattern, _without_value, text)
    if any(mark in text for mark in _SHAPE_MARKS):
        text = re.sub(_SHAPE, lambda found: HIDDEN if _has_random_run(found.group()) else found.group(), text)
    return text


def redacted_words(argv: Sequence[str]) -> List[str]:
    """A command's words as they may be shown. A secret that is a word, or the rest of one, may hold any character."""
    words = []
    for position, word in enumerate(argv):
        before = argv[position - 1] if position else ""
        name, _, value = word.partition("=")
        if is_secret_option(before) and not word.startswith(("-", "$")):
            words.append(HIDDEN)
        elif before in ("-u", "--user") and os.path.basename(argv[0]) == "curl":
            words.append(f"{word.partition(':')[0]}:{HIDDEN}")
        elif value and re.fullmatch(r"[\w-]+", name) and redacted(word).startswith(f"{name}={HIDDEN}"):
            words.append(f"{name}={HIDDEN}")
        else:
            words.append(redacted(word))
    return words


def redacted_quote(text: str) -> str:
    """For what another program wrote, where nothing tells which part of a URL was given as a secret."""
    text = redacted(text)
    for name, value in os.environ.items():
        if value in text and name.isupper() and _is_secret_variable(name) and _looks_random(value, _LONG):
            text = text.replace(value, f"${{{name}}}")
    return re.sub(r"(?i)(https?://[^\s/]+)([^\s'\"`)]+)", _without_opaque_parts, text)


def _as_used(written: str, values: Mapping[str, str]) -> str:
    used = re.sub(REFERENCE, lambda found: values.get(found.group(1), ""), written)
    return re.sub(_LOGIN, r"\1", used).partition("#")[0]


def _is_secret_variable(name: str) -> bool:
    return name.startswith("ONGPU_LOGIN_") or re.search(rf"(?i){_SECRET_NAME}$", name) is not None


def _in_any_encoding(value: str) -> str:
    """A pattern for the value, however much of it is percent-encoded."""
    pattern = ""
    for character in value:
        encoded = "".join(f"%{byte:02X}" for byte in os.fsencode(character))
        is_plain = character.isalnum() and ord(character) < 128
        pattern += character if is_plain else f"(?:{re.escape(character)}|(?i:{encoded}))"
    return pattern


def _with_tokens_named(url: Match[str]) -> str:
    """An index may put its token anywhere in the addresses of its files."""
    text = url.group()
    for value in sorted(_names, key=len, reverse=True):
        name = _names[value]
        may_be_token = _is_secret_variable(name) or (len(value) >= _LONG and not re.match(r"v?\d+\.\d|\w+://", value))
        if may_be_token and os.environ.get(name) == value:
            text = re.sub(rf"(?<=[/=]){_in_any_encoding(value)}(?![A-Za-z0-9_-])", f"${{{name}}}", text)
    return text


def _without_value(found: Match[str]) -> str:
    group = "quoted" if found.group("quoted") else "bare"
    value, before = found.group(group), found.string[max(0, found.start() - 8) : found.start()]
    if re.fullmatch(_NO_SECRET, value) or re.search(_OF_A_TOKENIZER, before) or before.endswith("${"):
        return found.group()
    # After a colon comes prose, as a rule: "unexpected token: name".
    may_be_prose = found.group("joint").startswith(":") or found.groupdict().get("prose")
    if may_be_prose and not _looks_random(value, 6) and not found.group().lower().startswith(("passw", "secret")):
        return found.group()
    return found.string[found.start() : found.start(group)] + HIDDEN


def _without_opaque_parts(url: Match[str]) -> str:
    path, mark, query = url.group(2).partition("?")
    parts = path.split("/")
    for at, part in enumerate(parts):
        if "." not in part and "$" not in part and (_has_random_run(part) or parts[at - 1] in ("t", "token")):
            parts[at] = part and HIDDEN
    query = re.sub(r"(?<![^=&])[^=&$<]{8,}(?![^&])", HIDDEN, query)
    return url.group(1) + "/".join(parts) + mark + query


def _looks_random(value: str, shortest: int) -> bool:
    has_mix = re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= shortest and bool(has_mix) and not value.startswith("/")


def _has_random_run(word: str) -> bool:
    """Names such as hf_hub_download_timeout or Llama-3-8B-Instruct are made of short words."""
    is_uuid = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}", word) is not None
    runs = re.findall(r"[A-Za-z0-9]+", word)
    return is_uuid or any(len(run) >= 16 or (len(run) >= 10 and len(re.findall(r"\d+", run)) > 1) for run in runs)
