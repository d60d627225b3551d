"""What is decided for a GPU, with a made-up one. `sidelight doctor` is what tries a real one."""

import json

import pytest
import torch
import transformers
from tiny import edit_json, tiny_adapter, tiny_model
from trials import edit_weights, said, sides

from audit_core.models.audited import AuditedModels
from audit_core.models.engine import hardware, loading
from audit_core.models.engine.devices import best_device
from audit_core.models.engine.memory import is_out_of_memory
from audit_core.models.sources.checkpoint import resolve
from audit_core.models.sources.source import locate
from audit_core.record import Settings
from audit_core.runtime import InputError


@pytest.fixture
def placed(monkeypatch, runtime):
    def placed(folder, cards, device="cuda", wanted="auto"):
        monkeypatch.setattr(hardware, "best_device", lambda: device)
        monkeypatch.setattr(hardware, "memories", lambda device: [gigabytes * 10**9 for gigabytes in cards])
        return hardware.place(resolve(locate(str(folder), runtime), None, runtime), wanted)

    return placed


def test_experts_are_counted_and_recorded_in_16_bits(tmp_path, placed, monkeypatch):
    folder = tiny_model(tmp_path / "moe", "qwen3_moe")
    sizes = {"hidden_size": 2048, "num_hidden_layers": 48, "num_experts": 128, "moe_intermediate_size": 768}
    edit_json(folder / "config.json", **sizes)  # Those of Qwen3-30B-A3B.
    monkeypatch.setattr(hardware, "parameters_of", lambda checkpoint: int(30.5e9))
    with pytest.raises(InputError, match=r"needs about 59\.5 GB"):
        placed(folder, [48])
    one, two = placed(folder, [96, 96], wanted="8bit"), placed(folder, [48, 48], wanted="8bit")
    assert (one.label, one.spread, two.spread) == ("8bit, experts 16bit", False, True)


@pytest.mark.parametrize(("billions", "expected"), [((7, 7), "16bit"), ((14, 14), "16bit"), ((7, 32), "8bit")])
def test_a_gpu_uses_8_bits_only_where_a_model_needs_them(llama, twin, runtime, monkeypatch, billions, expected):
    sizes = dict(zip((str(llama), str(twin)), billions, strict=True))
    monkeypatch.setattr(hardware, "best_device", lambda: "cuda")
    monkeypatch.setattr(hardware, "memories", lambda device: [48 * 10**9])
    monkeypatch.setattr(hardware, "parameters_of", lambda checkpoint: sizes[checkpoint.top.name] * 10**9)
    models = AuditedModels(str(llama), str(twin), Settings(), runtime)
    assert (models.base.precision, models.target.precision) == (expected, expected)


def test_apples_gpu_is_used_in_16_bits_unless_the_cpu_is_chosen(llama, placed, monkeypatch):
    assert placed(llama, [16], "mps").label == "16bit"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert best_device() == "mps"
    monkeypatch.setenv("SIDELIGHT_DEVICE", "cpu")
    assert best_device() == "cpu"
    monkeypatch.setenv("SIDELIGHT_DEVICE", "cuda")
    with pytest.raises(InputError, match="only mps and cpu"):
        best_device()


def test_emulated_bfloat16_is_not_used(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    assert loading._dtype(hardware.Placement("cuda", "16bit", 1, 1)) == torch.float16


def test_no_kernel_is_fetched_and_cudnn_does_not_attend(llama, runtime, monkeypatch):
    kernels, cudnn, forward = [], [], transformers.LlamaModel.forward

    def attend(*arguments, **options):
        cudnn.append(torch.backends.cuda.cudnn_sdp_enabled())
        return forward(*arguments, **options)

    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *__: kernels.append(use))
    monkeypatch.setattr(transformers.LlamaModel, "forward", attend)
    sides(llama, llama, runtime)
    assert set(kernels) == set(cudnn) == {False} and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("CUDA error: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ('NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":1131', True),
        ("MPS backend out of memory (MPS allocated: 17 GB)", True),
        ("CUDA error: device-side assert triggered", False),
    ],
)
def test_running_out_of_memory_is_known_by_each_librarys_words(message, expected):
    assert is_out_of_memory(RuntimeError(message)) == expected


@pytest.mark.parametrize("layers", ["model.language_model.layers", "language_model.model.layers"])
def test_an_adapter_saved_from_a_model_that_also_sees(llama, tmp_path, runtime, layers):
    plain, seeing = (tiny_adapter(tmp_path / name, llama) for name in ("plain", "seeing"))
    vision = {"base_model.model.model.visual.blocks.0.qkv.lora_A.weight": torch.ones(4, 4)}
    path = seeing / "adapter_model.safetensors"
    edit_weights(path, lambda saved: {key.replace("model.layers", layers): w for key, w in saved.items()} | vision)
    edit_json(seeing / "adapter_config.json", target_modules=r".*language_model.*_proj")
    (base, expected), (_, found) = (sides(llama, adapter, runtime) for adapter in (plain, seeing))
    assert said(found) == said(expected) != said(base)


def test_doctor_tries_each_precision_and_says_which_fails(llama, cli, monkeypatch):
    def fail(**options):
        raise RuntimeError("no kernel image")

    monkeypatch.setattr(transformers, "BitsAndBytesConfig", fail)
    code, out, _ = cli("doctor", llama, "--json")
    full, half, eight, four = json.loads(out)["trials"]
    assert code == 1 and "no kernel image" in eight["problem"] and "no kernel image" in four["problem"]
    assert all(
        each["tokens_per_second"] and each["judgments_per_second"] and not each["problem"] for each in (full, half)
    )
