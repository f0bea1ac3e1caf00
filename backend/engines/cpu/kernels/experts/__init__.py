"""Kernels for a mixture of experts.

Each token makes `per_token` *choices* of an expert. Sorted by expert, each choice gets a *slot*: a row of
inputs and a row of results. The slots of one expert are a *group*, and one product serves them all. So a step
reads a chosen expert's weights once, and the other experts' not at all.

No two tasks add to one sum, so the result does not depend on which thread is first.
"""

from typing import Any

from backend.engines.cpu.kernels.experts.products import (
    activate_choice,
    count_group_tasks,
    gather_inputs,
    mix_results,
    multiply_group,
)
from backend.engines.cpu.kernels.experts.records import ExpertsRecord, ExpertWork
from backend.engines.cpu.kernels.experts.routing import (
    choose_experts,
    count_score_tasks,
    group_choices,
    score_experts,
)
from backend.engines.cpu.kernels.extension import Extension
from backend.engines.cpu.kernels.pointers import Pointer
from backend.engines.cpu.kernels.records import Step


def count_expert_tasks(step: Step, record: ExpertsRecord, first_token: int) -> Any:
    """It must not depend on the routing: a thread that is late may ask when a later layer has replaced it."""
    tokens = step.tokens - first_token
    work = record.work
    if work == ExpertWork.SCORE.value:
        return count_score_tasks(record.router, tokens)
    if work == ExpertWork.GROUP.value:
        return 0 if tokens == 1 else 1
    if work == ExpertWork.GATHER.value:
        return 0 if tokens == 1 else tokens
    if work == ExpertWork.GATE_UP.value:
        return count_group_tasks(record, record.gate_up, tokens)
    if work == ExpertWork.DOWN.value:
        return count_group_tasks(record, record.down, tokens)
    return tokens


def do_expert_task(step: Step, record: ExpertsRecord, task: int, first_token: int, scratch: Pointer) -> None:
    tokens = step.tokens - first_token
    token = first_token + task  # for the stages that have a task for each token
    work = record.work
    if work == ExpertWork.SCORE.value:
        score_experts(step, record, task, first_token, scratch)
    elif work == ExpertWork.CHOOSE.value:
        choose_experts(step, record, token, scratch)
        if tokens == 1:  # there is no other token to wait for, so go straight on
            group_choices(step, record, first_token, scratch)
            gather_inputs(step, record, token)
    elif work == ExpertWork.GROUP.value:
        group_choices(step, record, first_token, scratch)
    elif work == ExpertWork.GATHER.value:
        gather_inputs(step, record, token)
    elif work == ExpertWork.GATE_UP.value:
        multiply_group(step, record, record.gate_up, task, tokens, scratch)
    elif work == ExpertWork.ACTIVATE.value:
        for choice in range(token * record.per_token, (token + 1) * record.per_token):
            activate_choice(step, record, choice, scratch)
    elif work == ExpertWork.DOWN.value:
        multiply_group(step, record, record.down, task, tokens, scratch)
    else:
        mix_results(step, record, token)


KERNELS = Extension(ExpertsRecord, count_expert_tasks, do_expert_task)
