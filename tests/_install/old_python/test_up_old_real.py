"""Old stacks, installed for real for a GTX 1080 that is only described. Nothing here computes on a GPU."""

import os
import re
import subprocess
from pathlib import Path

import platformdirs
import pytest
from support.cli import ongpu
from support.standin import standin_env

pytestmark = pytest.mark.heavy
GTX_1080 = ("--gpu", "GTX 1080", "--driver", "580")
LIMIT = 1800

# It makes a context on each GPU before it lists any.
CONTEXT_CALLS = """
static __thread void *current;
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { *flags = *active = 0; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &current; return 0; }
int cuCtxGetCurrent(void **context) { *context = current; return 0; }
int cuCtxSetCurrent(void *context) { current = context; return 0; }
"""
LIST_GPUS = """
from tensorflow.python.client import device_lib
device_lib.list_local_devices()
"""
SAVE_LOAD_AND_CONVERT = """
import numpy, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(3,))])
model.save("model.h5")
x = numpy.ones((1, 3))
assert (tf.keras.models.load_model("model.h5").predict(x) == model.predict(x)).all()

def magnitude(x):
    if x < 0:
        x = -x
    return x

with tf.Session() as session:
    print(session.run(tf.autograph.to_graph(magnitude)(tf.constant(-42))))
"""
FIT_AND_PLOT = """
import keras, nltk, pandas, seaborn, sklearn.datasets
x, y = sklearn.datasets.load_iris(return_X_y=True)
model = keras.Sequential([keras.layers.Dense(1, input_shape=(4,))])
model.compile("adam", "mse")
model.fit(x, y, verbose=0)
seaborn.heatmap(pandas.DataFrame(x).corr()).figure.savefig("plot.png")
print(pandas.__version__, keras.__version__)
"""
EXP_LOOP = """
import numpy, theano, theano.tensor as T
values = numpy.random.RandomState(22).rand(230400).astype("float32")
f = theano.function([], T.exp(theano.shared(values)))
for _ in range(1000):
    result = f()
print(numpy.allclose(result, numpy.exp(values)))
"""


@pytest.fixture(autouse=True)
def _warm_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("ONGPU_CACHE_DIR", platformdirs.user_cache_dir("ongpu"))
    monkeypatch.setenv("ONGPU_DATA_DIR", str(tmp_path_factory.getbasetemp() / "data"))


def install(*args):
    done = ongpu("up", *args, "--json", timeout=LIMIT)
    assert done.code == 0, done.out + done.err
    return done.json


def assert_repeatable(spec, *args):
    lock = Path("ongpu.lock").read_bytes()
    assert not any(install(spec, *args)["changes"].values())
    install("--locked", "--env", "twin", *args)
    assert Path("ongpu.lock").read_bytes() == lock
    names = [{path.name for path in Path(env).glob("lib/python*/site-packages/*-info")} for env in (".venv", "twin")]
    assert names[0] == names[1]


def verdicts(framework):
    """doctor's, for a described GTX 1080 and H100, and for this machine with a stand-in driver that lists the first."""
    calls = [(GTX_1080, None), (("--gpu", "H100", "--driver", "580"), None), ((), standin_env())]
    answers = (ongpu("doctor", framework, *target, "--json", env=env, timeout=LIMIT) for target, env in calls)
    return [one["verdict"] for done in answers for one in done.json["frameworks"] if one["name"] == framework]


def run(code, env=None):
    Path("program.py").write_text(code)
    argv = [".venv/bin/python", "program.py"]
    return subprocess.run(argv, capture_output=True, text=True, env={**os.environ, **(env or {})})


def with_every_call(standin):
    """TensorFlow 1.13 binds all its driver calls as it loads. Those that the stand-in lacks do nothing."""

    def symbols(which, *files):
        listed = subprocess.run(["nm", "-D", which, *files], capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"(?m) (cu[A-Z]\w+)$", listed))

    package = next(Path(".venv").glob("lib/python*/site-packages/tensorflow"))
    wanted = symbols("-u", package / "libtensorflow_framework.so", package / "python/_pywrap_tensorflow_internal.so")
    offered = symbols("--defined-only", Path(standin["LD_LIBRARY_PATH"].split(os.pathsep)[0], "libcuda.so.1"))
    idle = (name for name in wanted - offered if f" {name}(" not in CONTEXT_CALLS)
    Path("calls.c").write_text(CONTEXT_CALLS + "".join(f"int {name}() {{ return 0; }}\n" for name in idle))
    subprocess.run(["gcc", "-shared", "-fPIC", "calls.c", "-o", "calls.so"], check=True)
    return {**standin, "LD_PRELOAD": os.path.abspath("calls.so")}


def assert_proven_on_the_cpu(framework, env=None):
    done = ongpu("verify", framework, "--or-cpu", "--json", env={"CUDA_VISIBLE_DEVICES": "", **(env or {})})
    assert [(one["device"], one["ok"]) for one in done.json["proofs"] if one["framework"] == framework] == [
        ("cpu", True)
    ], done.out


@pytest.mark.parametrize(
    ("spec", "cuda"),
    [
        ("tensorflow==1.15.*", "10.0"),
        ("tensorflow==2.10.*", "11.2"),
        ("torch==1.7.1", "10.2"),
        ("theano==1.0.5", "10.0"),
    ],
)
def test_a_stack_fits_the_card_and_computes_on_the_cpu(spec, cuda):
    outcome = install(spec, *GTX_1080, "--no-vendor-index")
    assert outcome["cuda"] == cuda
    name = spec.partition("=")[0]
    assert_proven_on_the_cpu(name)
    assert verdicts(name) == ["gpu", "broken" if name == "torch" else "unknown", "gpu"]
    assert_repeatable(spec, *GTX_1080, "--no-vendor-index")


def test_tensorflow_1_13_with_a_stand_in_driver():
    install("tensorflow==1.13.1", *GTX_1080)
    assert "name: GeForce GTX 1080 major: 6 minor: 1" in run(LIST_GPUS, with_every_call(standin_env())).stderr
    no_device = with_every_call(standin_env(gpus=[], cuda_error=100))
    assert_proven_on_the_cpu("tensorflow", no_device)
    done = run(SAVE_LOAD_AND_CONVERT, no_device)
    assert done.stdout == "42\n", done.stderr
    assert verdicts("tensorflow") == ["gpu", "unknown", "gpu"]
    assert_repeatable("tensorflow==1.13.1", *GTX_1080)


def test_tensorflow_1_13_takes_the_cpu_distribution_where_there_is_no_driver():
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has a driver")
    outcome = install("tensorflow==1.13.1", "--or-cpu")
    assert outcome["packages"] == [{"name": "tensorflow", "version": "1.13.1"}]
    assert [one["device"] for one in outcome["proofs"] if one["ok"]] == ["cpu"]


def test_a_project_of_2019_is_revived():
    Path("requirements.txt").write_text("tensorflow-gpu\nkeras\npandas\nscikit-learn\nmatplotlib\nseaborn\nnltk\n")
    outcome = install("-r", "requirements.txt", "--as-of", "2019-06-01", *GTX_1080)
    assert outcome["packages"][0] == {"name": "tensorflow-gpu", "version": "1.13.1"}
    no_device = with_every_call(standin_env(gpus=[], cuda_error=100))
    done = run(FIT_AND_PLOT, no_device)
    assert done.stdout == "0.24.2 2.2.4\n", done.stderr
    assert_proven_on_the_cpu("tensorflow", no_device)


def test_theano_0_6_runs_the_exp_loop_on_python_2():
    assert install("theano==0.6.0", "--or-cpu", "--python", "2.7")["python"] == "2.7"
    done = run(EXP_LOOP)
    assert done.stdout == "True\n", done.stderr
