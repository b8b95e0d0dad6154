from edgecaps_runtime.profiling.capacity import capacity


def test_the_tighter_of_the_loop_and_the_cores_is_the_limit():
    assert capacity(25, 4, 10, cores=8) == {"cameras": 8, "camera_fps": 25, "limit": "the loop's thread"}
    assert capacity(25, 4, 10, cores=1) == {"cameras": 3, "camera_fps": 25, "limit": "the processor's cores"}
    assert capacity(25, 50, 60, cores=8)["cameras"] == 0
