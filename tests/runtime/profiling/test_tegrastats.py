import pytest

from edgecaps_runtime.profiling.tegrastats import summarize_lines

ORIN_NANO = (
    "RAM 61/76MB CPU [15%@729,off] GR3D_FREQ 63%@[621] cpu@53.9C tj@54.5C VDD_IN 12479mW/9000mW VDD_SOC 2817mW/2817mW"
)


@pytest.mark.parametrize(
    ("line", "total", "celsius"),
    [
        (ORIN_NANO, 12.479, 54.5),
        (
            "EMC_FREQ 0%@2133 CV0@-256C Tboard@32C VDD_GPU_SOC 2340mW/2340mW NC 0mW/0mW VIN_SYS_5V0 4025mW/4025mW",
            None,
            32,
        ),
        ("cpu@52.9C/60.1C VDD_GPU 0mW/0mW/0mW VIN 16670mW/8335mW/20000mW", 16.67, 52.9),
        ("GPU@-256C POM_5V_IN 933/933", 0.933, None),
    ],
)
def test_tegrastats_of_each_board(line, total, celsius):
    summary = summarize_lines([line, "", line])
    assert (summary["total_watts"], summary["max_celsius"]) == (total, celsius)
