#!/usr/bin/env python3
"""Writes crates/model/data/models.json from the model tables of @earendil-works/pi-ai (MIT).

npm pack @earendil-works/pi-ai@1.11.0
scripts/catalogue.py earendil-works-pi-ai-1.11.0.tgz
"""

from __future__ import annotations

import json
import re
import sys
import tarfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OUTPUT = Path(__file__).resolve().parent.parent / "crates/model/data/models.json"
# nibiru's name for each provider, and the table's.
PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "gemini": "google",
    "deepseek": "deepseek",
    "xai": "xai",
    "kimi": "moonshotai",
    "glm": "zai",
    "mistral": "mistral",
    "groq": "groq",
}
# Models that cannot run an agent's tools, and dated copies, which nibiru reads as the model that they name.
LEFT_OUT = re.compile(r"deep-research|robotics|voxtral|safeguard|-20\d\d-?\d\d-?\d\d$")
BEDROCK = "global.anthropic."


def table(package: tarfile.TarFile, name: str) -> list[Json]:
    file = package.extractfile(f"package/dist/providers/data/{name}.json")
    if file is None:
        raise SystemExit(f"the package has no table for {name}")
    models = [model for wire in json.load(file).values() for model in wire.values()]
    return [model for model in models if model.get("type") == "chat"]


def version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<!\d)\d{1,2}(?![\db])", name)]


def efforts(model: Json) -> list[str]:
    """The table takes low, medium and high for granted, and names the two levels above them."""
    if not model["reasoning"] or model.get("compat", {}).get("supportsReasoningEffort") is False:
        return []
    levels = {"low": "low", "medium": "medium", "high": "high"} | model.get("thinkingLevelMap", {})
    return [level for level in ("low", "medium", "high", "xhigh", "max") if levels.get(level)]


def claude(name: str, entry: Json) -> Json:
    """What the table does not say: how each generation thinks, from Anthropic's documentation."""
    number = version(name)
    if number < [4, 6]:
        return {"thinking": "budget", "efforts": entry["efforts"] if name == "claude-opus-4-5" else []}
    if number == [4, 6]:
        return {"thinking": "adaptive_or_budget"}
    binds = number >= ([5, 1] if "fable" in name else [5, 5])
    return {"thinking": entry["thinking"] or "adaptive", "binds_thinking": binds}


def convert(provider: str, name: str, model: Json) -> Json:
    cost, window, output = model["cost"], model["contextWindow"], model["maxTokens"]
    # The table has 0 where cached tokens have no price of their own.
    prices = [cost["input"], cost["cacheRead"] or cost["input"], cost["cacheWrite"] or cost["input"], cost["output"]]
    if provider == "openai" and window == 272_000 and "tiers" in cost:
        window = 1_050_000  # The table stops where the price rises. nibiru does too, but `[1m]` goes further.
    if provider == "openai" and model["reasoning"]:
        window -= output  # OpenAI keeps room for the whole output.
    entry: Json = {
        "ids": [name],
        "provider": provider,
        "window": window,
        "output": output if output < window * 0.9 else None,
        "prices": prices if any(prices) else None,
        "images": "image" in model["input"],
        "pdfs": "image" in model["input"] and provider in ("anthropic", "openai", "gemini"),
        "thinking": "always" if model.get("thinkingLevelMap", {}).get("off", "") is None else None,
        "efforts": efforts(model),
    }
    for tier in cost.get("tiers", [])[:1]:
        factors = {side: round(tier[side] / cost[side], 3) for side in ("input", "output")}
        entry["surcharge"] = {"above": tier["inputTokensAbove"], **factors}
    return entry | claude(name, entry) if provider == "anthropic" else entry


def entries(package: tarfile.TarFile) -> list[Json]:
    found = {}
    for provider, source in PROVIDERS.items():
        for model in table(package, source):
            if not LEFT_OUT.search(model["id"]):
                found[model["id"]] = convert(provider, model["id"], model)
    # Bedrock has ids of its own for the older models, and keeps some that Anthropic has retired.
    for model in table(package, "amazon-bedrock"):
        if model["id"].startswith(BEDROCK):
            there = model["id"].removeprefix(BEDROCK)
            name = re.sub(r"(-20\d{6})?-v\d(:\d)?$", "", there)
            entry = found.setdefault(name, convert("anthropic", name, model))
            entry["bedrock"] = there if there != name else None
    newest_first = sorted(found.values(), key=lambda entry: version(entry["ids"][0]), reverse=True)
    return sorted(newest_first, key=lambda entry: list(PROVIDERS).index(entry["provider"]))


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tarfile.open(sys.argv[1]) as package:
        stated = [{key: value for key, value in entry.items() if value} for entry in entries(package)]
    lines = [json.dumps(entry, separators=(",", ":")) for entry in stated]
    OUTPUT.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    print(f"{len(lines)} models in {OUTPUT}")


if __name__ == "__main__":
    main()
