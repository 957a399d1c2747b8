from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.steps import as_root, by_hand, is_plain_path
from ongpu._packages.signs import certain, possible

CAUSE = Cause(
    __name__,
    title="This user may not reach Docker",
    explanation="""\
The docker command talks to a daemon through a socket that belongs to root and the docker group. Tools that call
docker themselves, such as stack and Compose, need it to work without sudo.

A new group counts only from the next login, and a desktop session may need a restart. Rootless Docker has a socket
of its own, which DOCKER_HOST or the current context must name.""",
    is_aside=True,
)


def check(case: Case) -> Findings:
    engines = case.snapshot.engines.value
    docker = engines.docker if engines else None
    if docker is None or docker.accessible or not case.snapshot.gpus:
        return
    evidence = [f"this user may not open {docker.socket}" + (f", of group {docker.group}" if docker.group else "")]
    if docker.rootless_socket:
        facts = case.facts.about(state="rootless", file=docker.rootless_socket)
        evidence.append(f"this user's own daemon has {docker.rootless_socket}")
    elif docker.kind in ("rootless", "desktop"):
        facts = case.facts.about(state="other-user")
    elif docker.group != "docker" or docker.is_member_now:
        facts = case.facts.about(state="socket")
    elif docker.is_member:
        facts = case.facts.about(state="old-login")
        evidence.append("this user is in that group, but was not when this login began")
    else:
        facts = case.facts.about(state="not-member")
        evidence.append("this user is not in that group")
    yield CAUSE.found(facts, "Docker works only with sudo for this user", evidence, "note")


def fix(facts: Facts) -> list[Step]:
    if facts.state == "rootless" and facts.file and is_plain_path(facts.file):
        return [Step(reason="Use your own rootless daemon.", env={"DOCKER_HOST": f"unix://{facts.file}"})]
    if facts.state in ("rootless", "other-user"):
        return [by_hand("Point DOCKER_HOST or `docker context use` at a daemon of your own.")]
    again = "In Windows, run `wsl --shutdown`" if facts.os == "wsl" else "Log out and in again, or restart"
    login = Step(
        reason=f"{again}. Until then, this starts a shell with the group.", argv=["newgrp", "docker"], manual=True
    )
    if facts.state == "old-login":
        return [login]
    join = as_root("Join the docker group, which is as strong as root.", "sh", "-c", 'usermod -aG docker "$SUDO_USER"')
    if facts.state == "not-member":
        return [join, login]
    create = as_root("Create the docker group if there is none.", "groupadd", "-f", "docker")
    return [create, join, by_hand("If the group is new, restart Docker, so that it gives the group its socket."), login]


SIGNS = (
    certain(
        "This user may not open Docker's socket.",
        r"permission denied while trying to connect to the Docker",
        r"docker\.sock:? (?:connect: )?permission denied",
        r"Error while fetching server API version.{0,80}?Permission denied",
        r"connect EACCES .{0,40}?docker\.sock",
    ),
    possible(
        "Old clients say this both when the daemon is down and when its socket is denied.",
        r"Couldn.t connect to Docker daemon at http\+docker|Cannot connect to the Docker daemon\. Is",
    ),
)
