if(GPU)
  find_package(CUDA 8.0 REQUIRED)
  set(CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS};-gencode arch=compute_30,code=\"sm_30,compute_30\")
  set(CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS};-gencode arch=compute_35,code=\"sm_35,compute_35\")
  set(CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS};-ftz=true)
  add_definitions(-DTF_EXTRA_CUDA_CAPABILITIES=3.0,3.5 -DOTHER=3.0)
  file(WRITE cuda_config.h
    "#define TF_CUDA_CAPABILITIES CudaVersion(\"3.0\"),CudaVersion(\"3.5\")\n"
    "#define TF_CUDA_VERSION \"64_80\"\n"
    "#define TF_CUDNN_VERSION \"64_6\"\n")
  set(information cudart_dll_name=cudart64_80.dll cuda_version_number=8.0
    cudnn_dll_name=cudnn64_6.dll cudnn_version_number=6)
endif()
