#!/bin/sh
# Rebuilds the files here from an empty kernel and the two .cu files.
# usage: generate.sh BIN_DIRECTORY_OF_CUDA_12 BIN_DIRECTORY_OF_CUDA_13
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for arch in sm_52 sm_90 sm_90a sm_100 sm_100f sm_100a; do
    printf '.version 8.8\n.target %s\n.address_size 64\n.visible .entry k() { ret; }\n' $arch >"$work/$arch.ptx"
    "$1/ptxas" -arch $arch "$work/$arch.ptx" -o cuda12-$arch.cubin
    [ $arch = sm_52 ] || "$2/ptxas" -arch $arch "$work/$arch.ptx" -o cuda13-$arch.cubin
done

"$1/fatbinary" --create cuda12.fatbin --compress-all \
    --image3 kind=elf,sm=52,file=cuda12-sm_52.cubin --image3 kind=elf,sm=90a,file=cuda12-sm_90a.cubin \
    --image3 kind=elf,sm=100f,file=cuda12-sm_100f.cubin --image3 "kind=ptx,sm=100a,file=$work/sm_100a.ptx"

echo 'extern "C" __global__ void k() {}' >"$work/k.cu"
targets='-gencode arch=compute_80,code=[sm_86,compute_80] -gencode arch=compute_90a,code=sm_90a
    -gencode arch=compute_120f,code=[sm_120f,compute_120f,lto_120f]'
out=$PWD
cd "$work"
set -f
"$2/nvcc" $targets -Xfatbin -compress-all -fatbin k.cu -o "$out/cuda13.fatbin"
"$2/nvcc" -gencode arch=compute_90a,code=sm_90a -Xfatbin -compress-all -c k.cu -o "$out/cuda13-host.elf"
strip "$out/cuda13-host.elf"

# Binaries that hold PTX.
cp "$out/kernels.cu" "$out/second.cu" .
versions='-gencode arch=compute_80,code=compute_80 -gencode arch=compute_90a,code=compute_90a
    -gencode arch=compute_120,code=compute_120'
"$2/nvcc" $versions --compress-mode=none -fatbin kernels.cu -o "$out/plain.fatbin"
"$2/nvcc" $versions --compress-mode=speed -fatbin kernels.cu -o "$out/lz4.fatbin"
"$2/nvcc" $versions --compress-mode=size -fatbin kernels.cu -o "$out/zstd.fatbin"
"$2/nvcc" -arch=compute_80 -fatbin second.cu -o "$out/fused.fatbin"
"$2/nvcc" -arch=compute_80 --fmad=false -fatbin second.cu -o "$out/unfused.fatbin"
"$2/nvcc" -arch=compute_80 -Xptxas -O0 -fatbin second.cu -o "$out/unoptimised.fatbin"
"$2/nvcc" -arch=compute_80 -ptx second.cu -o second.ptx
"$2/ptxas" -arch sm_90 -lineinfo --fmad=false second.ptx -o "$out/lineinfo.cubin"
"$2/nvcc" -arch=compute_80 -Xcompiler -fPIC -c kernels.cu second.cu
cc -shared -s -Wl,-z,noseparate-code kernels.o second.o -o "$out/two-modules.elf"
chmod -x "$out/two-modules.elf"

# Fatbins as an array of a host program, beside a piece of one.
cat "$out/cuda12.fatbin" >arrays
head -c 101 "$out/cuda12.fatbin" >>arrays
head -c 64 /dev/zero >>arrays
cat "$out/fused.fatbin" >>arrays
objcopy --add-section .ldata=arrays --set-section-flags .ldata=alloc,data "$out/cuda13-host.elf" "$out/arrays.elf"
