import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.core.errors import InputError
from cosegnet.core.settings import SyncSettings
from cosegnet.core.views import Views
from cosegnet.data.pairing.affixes import match_by_affixes
from cosegnet.data.pairing.clocks import seconds_in
from cosegnet.data.pairing.pairer import Pairer, pair_folders
from tests.support import touch


def paired(root, color, thermal, **sync):
    folders = touch(
        root, *(f"color/{n}.jpg" for n in color), *(f"thermal/{n}.png" for n in thermal)
    )
    return {
        pair.name: pair.names.thermal for pair in Pairer(SyncSettings(**sync)).pair_paths(folders)
    }


def test_pairs_go_by_name_and_leftovers_are_named(tmp_path, caplog):
    color = ["a.JPG", "cam 1/é.v2.jpg", "lonely.jpg", "Thumbs.db", "._a.JPG"]
    thermal = ["a.png", "a.npy", "cam 1/é.v2.tiff"]
    folders = touch(tmp_path, *(f"color/{n}" for n in color), *(f"thermal/{n}" for n in thermal))
    assert [(p.name, p.recording, p.paths.thermal.suffix) for p in pair_folders(folders)] == [
        ("a", ".", ".png"),
        ("cam 1/é.v2", "cam 1", ".tiff"),
    ]
    assert "left out 1 color" in caplog.text and "lonely.jpg" in caplog.text


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    folders = touch(tmp_path, "elsewhere/a.png", "color/b.png", "thermal/day/a.png")
    (folders.color / "day").symlink_to(tmp_path / "elsewhere")
    (folders.color / "again").symlink_to(folders.color)
    assert [pair.name for pair in pair_folders(folders)] == ["day/a"]


def test_two_files_of_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.jpg and .*a\.png"):
        pair_folders(touch(tmp_path, "color/a.jpg", "color/a.png", "thermal/a.png"))


@pytest.mark.parametrize(
    ("color", "thermal"),
    [
        ("a/rgb_{:02}", "a/ir{:02}"),
        ("{:04}_rgb", "{:04}_thermal"),
        ("cam1_{}_1920x1080", "cam2_{:05}_y16"),
        ("rgb_day/I{}", "ir_day/I{}"),
        ("DJI_{:04}_W", "DJI_{:04}_T"),
        ("rec_20240105_100000_{}", "rec_20240105_100001_{}"),
    ],
)
def test_each_cameras_own_text_is_set_aside_despite_strays(tmp_path, color, thermal):
    colors, thermals = [*map(color.format, (8, 9, 10)), "logo"], map(thermal.format, (9, 10, 11))
    assert paired(tmp_path, colors, thermals) == {
        color.format(n): thermal.format(n) for n in (9, 10)
    }


def test_text_that_both_cameras_share_still_counts(tmp_path):
    rests = ["day_1", "day_2", "day_3", "day_4", "night_1"]
    found = paired(
        tmp_path, [f"rgb_{r}" for r in rests], [*(f"ir_{r}" for r in rests), "ir_dusk_1"]
    )
    assert found == {f"rgb_{rest}": f"ir_{rest}" for rest in rests}


@given(*[st.sets(st.integers(0, 120), min_size=1, max_size=12)] * 2)
def test_only_equal_numbers_ever_pair(colors, thermals):
    stems = Views([f"rgb_{n:04}" for n in colors], [f"ir-{n}" for n in thermals])
    assert match_by_affixes(stems) == {f"rgb_{n:04}": f"ir-{n}" for n in colors & thermals}


@pytest.mark.parametrize(
    "names",
    [("1", "2"), ("rgb_1", "ir_2"), ("hall", "yard"), ("a_20240105_100000", "b_20240106_100000")],
)
def test_sort_order_never_pairs(tmp_path, names):
    with pytest.raises(InputError, match="no pairs"):
        paired(tmp_path, names[:1], names[1:])


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("1704448799.900", "1704448800.150"),
        ("ir_1704448799900", "1704448800150000000"),
        ("20231231_235959_900", "2024-01-01T00-00-00.15"),
        ("20231231235959900", "x_20240101000000150_y"),
        ("09-59-59.900", "10-00-00.150"),
        ("t9.900", "t10.150"),
    ],
)
def test_times_are_read_from_names(early, late):
    assert seconds_in(late) - seconds_in(early) == pytest.approx(0.25, abs=1e-5)


def test_timestamps_pair_with_the_nearest_and_a_gap_stays_a_gap(tmp_path):
    color = [f"17044488{t:05}" for t in (0, 100, 200, 300, 400)]
    thermal = [f"ir_17044488{t:05}" for t in (0, 112, 290, 407)]
    found = paired(tmp_path, color, thermal)
    assert found == dict(zip([*color[:2], *color[3:]], thermal, strict=True))
    assert list(paired(tmp_path, [], [], tolerance=0.008)) == [color[0], color[4]]
    assert paired(tmp_path, [], [], offset=0.1)[color[0]] == thermal[1]


def test_a_slow_cameras_frame_is_fresh_in_only_one_pair(tmp_path):
    color, thermal = (f"color/5.{t:03}.png" for t in range(0, 200, 33)), ("5.030", "5.140")
    pairs = pair_folders(touch(tmp_path, *color, *(f"thermal/{t}.png" for t in thermal)))
    assert len(pairs) == 6
    assert [pair.name for pair in pairs if not pair.is_stale] == ["5.033", "5.132"]


def test_stills_stamped_a_second_apart_pair_up(tmp_path):
    color = ["DJI_20240105100000_0001_W", "DJI_20240105100009_0002_W"]
    thermal = ["DJI_20240105100001_0001_T", "DJI_20240105100009_0002_T"]
    assert paired(tmp_path, color, thermal) == dict(zip(color, thermal, strict=True))


@pytest.mark.parametrize("cameras", [("", ""), ("rgb_", "ir_"), ("left_", "right_")])
@pytest.mark.parametrize(
    "rests",
    [
        [f"{scene}_{n:03}" for scene in ("day", "night") for n in range(20)],
        [f"{scene}_{n:03}" for scene in (1, 2) for n in range(20)],
        [f"20240105_100000_{n}" for n in range(0, 400, 10)],
        [f"{scene}_2024-01-05_10-00-{n:02}" for scene in ("hall", "yard") for n in range(20)],
    ],
    ids=["scenes", "numbered scenes", "start and frame", "scenes and times"],
)
def test_a_missing_frame_on_each_side_never_pairs_strangers(tmp_path, cameras, rests):
    color = [cameras[0] + rest for rest in rests if rest != rests[7]]
    thermal = [cameras[1] + rest for rest in rests if rest != rests[27]]
    both = set(rests) - {rests[7], rests[27]}
    assert paired(tmp_path, color, thermal) == {cameras[0] + r: cameras[1] + r for r in both}
