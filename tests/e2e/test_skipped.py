"""What scripts/test says at its end, on a real run of CTest."""

import subprocess
import sys

from conftest import BUILD, ROOT

CASES = """\
import pytest
def test_runs(): pass
@pytest.mark.parametrize("n", range(3))
def test_waits(n): pytest.skip("no moon: it is day")
"""


def test_each_skipped_case_is_counted_under_its_reason(tmp_path):
    (tmp_path / "test_some.py").write_text(CASES)
    (tmp_path / "test_all.py").write_text("def test_runs(): pass\n")
    pytest = f'"{sys.executable}" -B -m pytest -q -rs -p no:cacheprovider'
    reader = BUILD / "tests/plugins/disk_read/disk_read_test"
    (tmp_path / "CTestTestfile.cmake").write_text(
        f"add_test(e2e.test_some {pytest} test_some.py)\n"
        f"add_test(e2e.test_all {pytest} test_all.py)\n"
        f'add_test(DiskRead.Data "{reader}" --gtest_filter=*.DescribesRealPhotos)\n'
        "set_tests_properties(DiskRead.Data PROPERTIES ENVIRONMENT FUNNEL_TEST_DATA=/nowhere)\n"
    )
    subprocess.run(["ctest", "--test-dir", tmp_path], check=True, capture_output=True)

    def said(*options):
        command = [sys.executable, ROOT / "scripts/lib/skipped.py", tmp_path, *options]
        return subprocess.check_output(command, text=True)

    assert "    3  no moon: it is day (test_some)\n" in said()
    assert "  FUNNEL_TEST_DATA has no photos (DiskRead)\n" in said()
    assert said("--whole") == "^(e2e.test_all)$\n"
