"""MkDocs hooks that make a site of the README, the manual and the docstrings.

The pages are written for GitHub, so their links are adapted here. The reference has a page for each
module that mkdocs.yml lists, and an entry for each name in its `__all__`. The source is read and
never imported, so the site builds without torch.
"""

import ast
import re
import shutil
import tempfile
from copy import copy
from pathlib import Path

import griffe
from mkdocs.exceptions import PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
FOLDERS = {"ts_gym": "ts_gym", "ts_gym_agents": "agents"}
LINK_OUT_OF_DOCS = re.compile(r"\]\(\.\./([^)#]+)\)")

# Compiled code calls many methods that users do not, so these tables say which to show.
MEMBERS = {
    "ts_gym.Agent": "act update reset update_many recommend can_stop arms add_arm remove_arm "
    "rounds_seen reseed save",
    "ts_gym.Blend": "predict update weights weights_for experts rounds_seen save",
    "ts_gym.Problem": "of arm_names constants mask_in_observation payoff_range",
    "ts_gym.Results": "table difference plot plot_shares labels rounds seeds regret reward "
    "simple_regret best_share pulls shares switches lengths lai_robbins_rate note to_latex "
    "export save",
    "ts_gym.adversaries.Adversary": "start play oblivious reward_range",
    "ts_gym.data.Answer": "table next_forecast plot_trust blends pending next_round trust trusted "
    "best_column best_total tuned_in_hindsight results sheet",
    "ts_gym.data.BlendedAnswer": "table best_mixture",
    "ts_gym.data.Sheet": "rewards summary",
    "ts_gym.decisions.DecisionSet": "argmax describe geometry binary clips_scores solve measure "
    "allocate",
    "ts_gym.decisions.Paths": "grid describe keys",
    "ts_gym.envs.OnlineEnv": "reset step render action_masks names feature_names",
    "ts_gym.envs.OnlineVectorEnv": "reset step render action_masks",
    "ts_gym.extending.Agent": "tune start choose choose_available learn needs require_range "
    "require_horizon require_noise merits counts_and_means scratch",
    "ts_gym.extending.Argmax": "pick",
    "ts_gym.extending.ArmMeans": "mean start",
    "ts_gym.extending.Dice": "uniform below normal gamma beta",
    "ts_gym.extending.Feedback": "FULL SEMI_BANDIT BANDIT",
    "ts_gym.extending.IndexPolicy": "index",
    "ts_gym.extending.KeyChain": "take",
    "ts_gym.extending.Laplaces": "draw",
    "ts_gym.extending.LogWeights": "gain exploration",
    "ts_gym.extending.NormalSampler": "sample",
    "ts_gym.extending.Normals": "draw",
    "ts_gym.extending.Sampler": "first_belief sample updated is_untried",
    "ts_gym.extending.Uniforms": "draw",
    "ts_gym.extending.Weights": "first_belief updated weight rate",
    "ts_gym.rl.PolicyAgent": "act update reset probabilities",
    "ts_gym.studies.StudyResults": "table problems failures unfinished held_back to_latex export "
    "write_report",
}
OF_SOME_AGENTS = ["probabilities", "posterior", "plot_posterior", "indices"]
OF_TRAINED_AGENTS = ["act", "update", "reset", "probabilities", "save"]
RECORDS = {"Geometry", "Stage", "WorstCase"}  # all their fields are shown
RETURNED = {"Answer", "BlendedAnswer", "Results", "Sheet", "StudyResults"}  # no user builds one


@event_priority(50)  # before mkdocstrings reads its options
def on_config(config):
    """Copy the packages under the names by which they are imported."""
    global source
    source = tempfile.TemporaryDirectory()
    for package, folder in FOLDERS.items():
        shutil.copytree(ROOT / folder, Path(source.name, package))
    handler = config.plugins["mkdocstrings"].config.handlers["python"]
    handler["paths"] = [source.name]
    handler["options"].update(preload_modules=["ts_gym"], extensions=[f"{__file__}:AsUsersSeeIt"])


def on_files(files, config):
    home = (ROOT / "README.md").read_text("utf-8")
    pages = {"index.md": home.replace("](docs/", "](")}
    for file in files.documentation_pages():
        for path in LINK_OUT_OF_DOCS.findall(file.content_string):
            code, language = (ROOT / path).read_text("utf-8"), Path(path).suffix[1:]
            pages[f"source/{path}.md"] = f"# `{path}`\n\n````{language}\n{code}````\n"
    handler = config.plugins["mkdocstrings"].get_handler("python")
    for path in config.nav[-1]["Reference"]:
        pages[path] = reference_page(handler.collect(Path(path).stem, handler.get_options({})))
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri.startswith(("reference/", "source/")):
        return markdown
    return LINK_OUT_OF_DOCS.sub(r"](source/\1.md)", markdown)


def on_post_build(**_):
    source.cleanup()


def reference_page(module):
    functions = (name for name, f in module.members.items() if f.is_public and f.is_function)
    names = set(module.exports or functions)
    if module.path == "ts_gym.envs":
        names |= set(literal(module.parent["ENVIRONMENTS"]).values())
    lines = [f"# {module.path}", module.docstring.value]
    modules = sorted(name for name in names if module[name].is_module)
    lines += [f'- <a id="{module.path}.{m}"></a>[`{m}`]({module.path}.{m}.md)' for m in modules]
    for name in sorted(names - {*modules}, key=lambda name: (name[0].isupper(), name.lower())):
        path = f"{module.path}.{name}"
        shown = members_of(module[name], path)
        options = {"members": shown, "inherited_members": shown}
        options["merge_init_into_class"] = name not in RETURNED
        lines.append(f"::: {path}\n    options: {options}")
    return "\n\n".join(lines)


def members_of(member, path):
    """The names of the methods and attributes to show, or False for none."""
    if path in MEMBERS:
        names = MEMBERS[path].split()
        if gone := set(names) - set(member.all_members):
            raise PluginError(f"docs/hooks.py lists {gone}, which {path} does not have")
        return names
    if path.startswith("ts_gym_agents."):
        return [name for name in OF_SOME_AGENTS if name in member.all_members] or False
    if member.is_class and inherits(member, "TrainedAgent"):
        return OF_TRAINED_AGENTS
    return (member.name in RECORDS and [*member.attributes]) or False


def inherits(cls, name):
    return next((base for base in cls.mro() if base.name == name), None)


def literal(attribute):
    return ast.literal_eval(str(attribute.value))


class AsUsersSeeIt(griffe.Extension):
    """Gives classes the signatures that they have at run time, and makes docstrings Markdown."""

    def on_package(self, *, pkg, **_):
        library = pkg.modules_collection["ts_gym"]
        objects = list(everything_in(pkg))
        for cls in (each for each in objects if each.is_class):
            if agent := inherits(cls, "Agent"):
                take_parameters(cls, agent, cls.all_members["tune"])
            elif trained := inherits(cls, "TrainedAgent"):
                take_parameters(cls, trained, trained.module["Plan.__init__"], skip=3)
                cls.docstring.value += "\n\n" + trained.docstring.value
        for each in objects:
            if each.is_function and each.parent.is_class and not each.docstring:
                each.docstring = inherited_docstring(each)
            if each.is_function:
                drop_vague_types(each)
        for each in objects:
            if each.docstring:
                each.docstring.value = as_markdown(each.docstring.value)
        for path, note in notes(library):
            if path.partition(".")[0] == pkg.name:
                docstring = pkg.modules_collection[path].docstring
                summary, _, rest = docstring.value.partition("\n\n")
                docstring.value = f"{summary}\n\n{note}\n\n{rest}"


def everything_in(parent):
    yield parent
    for member in parent.members.values():
        if not member.is_alias:
            yield from everything_in(member)


def take_parameters(cls, base, function, skip=1):
    """Put a function's parameters, as keywords, among those of the base class's `__init__`."""
    self, env, *shared, _ = base.members["__init__"].parameters
    own = [copy(parameter) for parameter in list(function.parameters)[skip:]]
    for parameter in own:
        if parameter.kind is griffe.ParameterKind.positional_or_keyword:
            parameter.kind = griffe.ParameterKind.keyword_only
    rest = [own.pop()] if own and own[-1].kind is griffe.ParameterKind.var_keyword else []
    parameters = griffe.Parameters(self, env, *own, *shared, *rest)
    cls.set_member("__init__", griffe.Function("__init__", parameters=parameters))


def inherited_docstring(method):
    for base in method.parent.mro():
        if method.name in base.members and (found := base.members[method.name].docstring):
            return griffe.Docstring(found.value, parent=method, parser=found.parser)
    return None


def drop_vague_types(function):
    for parameter in function.parameters:
        if str(parameter.annotation) == "Any":
            parameter.annotation = None


def as_markdown(text):
    """Fence the examples, link the manual's pages, and keep formulas from being read as markup."""
    text, *example = re.split(r"^(?=>>> )", text, maxsplit=1, flags=re.MULTILINE)
    text = re.sub(r"^    (\w+(?:, \w+)+): (.*)", one_line_each, text, flags=re.MULTILINE)
    # Even pieces are prose. Odd ones are code spans, and indented formulas after an empty line.
    pieces = re.split(r"(`[^`]*`|(?<=\n\n)(?:    .*\n?)+)", text)
    for i in range(0, len(pieces), 2):
        prose = re.sub(r"[*\[]", r"\\\g<0>", pieces[i]).replace("<", "&lt;")
        prose = re.sub(r"(?m)^    \\\*\\\*(?=\w+:)", "    **", prose)  # a parameter's name
        pieces[i] = re.sub(r"docs/([\w-]+)\.md", r"[\g<0>](../\1.md)", prose)
    return "".join(pieces) + "".join(f"```pycon\n{code}\n```" for code in example)


def one_line_each(parameters):
    return "\n".join(f"    {name}: {parameters[2]}" for name in parameters[1].split(", "))


def notes(library):
    """For each agent and environment, the name by which it is made and where its methods are."""
    for name, path in literal(library["registry.TRAINED"]).items():
        yield path.replace(":", "."), f"Its short name is `{name}`."
    shared = shared_by("ts_gym.Agent", "act", "update")
    for name, path in literal(library["registry._AGENTS"]).items():
        yield path.replace(":", "."), f"Its short name is `{name}`. {shared}"
    shared = shared_by("ts_gym.envs.OnlineEnv", "reset", "step")
    for name, builder in literal(library["ENVIRONMENTS"]).items():
        yield f"ts_gym.envs.{builder}", f"Its id is `{name}`. {shared}"


def shared_by(base, *methods):
    links = ", ".join(f"[`{method}`][{base}.{method}]" for method in methods)
    return f"It has {links} and the other methods of [`{base.rpartition('.')[2]}`][{base}]."
