"""Reads the Dockerfile, as far as it uses the language."""

import json
from dataclasses import dataclass, field

from driver import SOURCE


@dataclass
class Stage:
    commands: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    entrypoint: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    user: str = "0:0"
    folder: str = "/"


def read_stages() -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for line in (SOURCE / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, rest = line.partition(" ")
        match instruction:
            case "FROM":
                stage = stages[rest.split(" AS ")[1]] = Stage()
            case "RUN":
                stage.commands.append(rest)
            case "ENV":
                stage.env.update(pair.split("=", 1) for pair in rest.split())
            case "ENTRYPOINT":
                stage.entrypoint = json.loads(rest)
            case "CMD":
                stage.arguments = json.loads(rest)
            case "USER":
                stage.user = rest
            case "WORKDIR":
                stage.folder = rest
            case _:
                assert instruction in ("", "#", "COPY", "EXPOSE"), line
    return stages
