"""Runs pytest, with the plugin that the wheel installed, on a suite that was written for a GPU."""

import pytest

SUITE = """
import pytest, torch, triton, triton.language as tl

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

@triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 32, 16)], key=[])
@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)

@pytest.fixture
def out():
    return torch.zeros(64, device="cuda")

def test_most_of_it(out):
    assert torch.cuda.get_device_capability() == (8, 6) and not out.any()
    fill[(1,)](out)
    assert out[:32].all()
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    pytester.makepyfile(test_suite=SUITE)
    return pytester.runpytest_subprocess


def test_it_does_nothing_unless_asked(pytester):
    pytester.makepyfile(
        "import sys\ndef test(): assert not {'ptxmath', 'torch', 'numpy'} & set(sys.modules)"
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_suite_runs_unedited_and_its_choices_can_be_loaded(run, pytester):
    pytester.makeconftest("import torch; assert torch.cuda.device_count() == 1")
    result = run("--ptxmath=sm_86", "--ptxmath-save-choices=choices.json")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(
        ["*own operators run on the CPU*", "test_suite.py:fill*=64*(first)"]
    )

    file = pytester.path / "choices.json"
    file.write_text(file.read_text().replace("64", "16"))
    result = run("--ptxmath", "SM_86", "--ptxmath-choices=choices.json")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["test_suite.py:fill*=16*(loaded)"])


def test_each_configuration_gets_fresh_fixtures_and_the_bad_one_fails(run):
    result = run("--ptxmath=sm_86", "--ptxmath-each-config")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*assert out?:32?.all()", "with configuration 2"])


def test_each_configuration_gets_a_fresh_instance_and_a_skip_hides_none(run, pytester):
    pytester.makepyfile(
        test_suite=SUITE
        + """
class TestFill:
    @pytest.mark.parametrize("skipped", [64, 16])
    def test_it(self, out, skipped):
        assert not vars(self)
        self.kernel = fill[(1,)](out)
        if out.sum() == skipped:
            pytest.skip()
        assert out[:32].all()
"""
    )
    result = run("--ptxmath=sm_86", "--ptxmath-each-config", "-k", "TestFill")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["with configuration 2", "FAILED*test_it?64?*"])


def test_the_choices_of_a_kernel_within_a_test_are_saved(run, pytester):
    pytester.makepyfile(
        test_suite="""
import gc, triton

def test_it():
    @triton.autotune([], key=[])
    @triton.jit
    def local():
        pass

    local.cache[7,] = local.configs[0]  # As timing leaves it.
    del local
    gc.collect()
"""
    )
    run("--ptxmath-save-choices=choices.json").assert_outcomes(passed=1)
    assert "test_suite.py:local" in (pytester.path / "choices.json").read_text()


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--ptxmath=sm_70", "*not sm_70"),
        ("--ptxmath-each-config", "*needs --ptxmath"),
        ("--ptxmath-sanitizer-bytes=100", "*needs --ptxmath"),
        ("--ptxmath-save-choices=absent/choices.json", "*a folder that exists*"),
    ],
)
def test_a_bad_option_is_a_usage_error(run, option, complaint):
    result = run(option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([complaint])


def test_races_are_looked_for_unless_that_is_switched_off(run, pytester):
    racy = SUITE.replace("1.0)", "1.0 + tl.program_id(0))").replace("(1,)", "(2,)")
    pytester.makepyfile(test_suite=racy)
    run("--ptxmath=sm_86").stdout.fnmatch_lines(["E*race: `out`*", "*1 failed*"])
    run("--ptxmath=sm_86", "--ptxmath-no-sanitize").assert_outcomes(passed=1)


def test_a_launch_past_the_sanitizers_limit_says_how_to_go_on(run, pytester):
    pytester.makepyfile(test_suite=SUITE.replace("(1,)", "(9,)"))
    result = run("--ptxmath=sm_86", "--ptxmath-sanitizer-bytes=100")
    result.stdout.fnmatch_lines(
        ["E*limit of 100 bytes*--ptxmath-no-sanitize*", "*1 failed*"]
    )
