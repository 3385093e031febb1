"""The first start-up workload: kernels of uneven size, a file each, that share a 530 KB header of inline functions."""

import json
import random
from pathlib import Path

FUNCTIONS = 400
STEPS = 20
CALLS = [1, 1, 2, 2, 3, 4, 6, 12, 30]
INCLUDE = '#include "common.h"\n'


def step(rng: random.Random) -> str:
    def p() -> str:
        return f"s.p[{rng.randrange(5)}]"

    def c() -> str:
        return f"s.c[{rng.randrange(15)}]"

    return f"{c()}=fmaf({p()},{c()},{rng.random():.4f}f*x);{p()}+={c()}*{rng.random():.4f}f;\n"


def header(rng: random.Random) -> str:
    text = "#pragma once\nstruct St{float p[5];float c[15];};\n"
    for number in range(FUNCTIONS):
        text += f"__device__ inline void f{number}(St&s,float x){{\n"
        text += "".join(step(rng) for _ in range(STEPS))
        text += "if(s.p[0]>x)s.p[1]=sqrtf(fabsf(s.c[2]));}\n"
    return text


def write(folder: Path, count: int) -> None:
    """Writes separate.json and its sources; plain/ for other compilers; and single.json, over plain/all.cu."""
    rng = random.Random(1)
    files = {"common.h": header(rng), "plain/all.cu": INCLUDE}
    files["plain/common.h"] = files["common.h"]
    names = [f"k{number}" for number in range(count)]
    for name in names:
        calls = "".join(f"f{rng.randrange(FUNCTIONS)}(s,x[j]);" for _ in range(rng.choice(CALLS)))
        rest = f" {name}(St*d,const float*x,int n){{int i=blockIdx.x*blockDim.x+threadIdx.x;if(i>=n)return;"
        rest += f"St s=d[i];for(int j=0;j<n;j++){{{calls}}}d[i]=s;}}\n"
        head = 'extern "C" __global__ void '
        plain = f"{head}__launch_bounds__(256){rest}"
        files[f"{name}.cu"] = (
            f"{INCLUDE}#include <hundred/params.hpp>\n{head}KILN_BOUNDS(hundred::params::{name}){rest}"
        )
        files[f"plain/{name}.cu"] = INCLUDE + plain
        files["plain/all.cu"] += plain
    for program, source in (("separate", "{}.cu"), ("single", "plain/all.cu")):
        kernels = {name: {"source": source.format(name), "threads": 256} for name in names}
        files[f"{program}.json"] = json.dumps({"format": 1, "name": "hundred", "kernels": kernels}, indent=1)
    (folder / "plain").mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (folder / path).write_text(text)
