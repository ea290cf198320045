cmake_minimum_required(VERSION 3.21...4.0)
project(cotrain LANGUAGES C)

option(COTRAIN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(Cython MODULE REQUIRED)
include(UseCython)

set(directives
    language_level=3 boundscheck=False wraparound=False cdivision=True
    initializedcheck=False binding=False autotestdict=False)
list(JOIN directives "," directives)

set(vector_builds "")
if(NOT MSVC)
  # Fused multiply-adds would give each build its own bits, and errno blocks vectorised sqrt.
  add_compile_options(-O3 -ffp-contract=off -fno-math-errno)
  include(CheckSymbolExists)
  check_symbol_exists(__x86_64__ "" COTRAIN_X86_64)
  if(COTRAIN_X86_64)
    # cext/cpu.pyx tests the processor for exactly these features.
    set(vector_builds avx2 avx512)
    set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt)
    set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl
        -mprefer-vector-width=512)
    add_compile_definitions(COTRAIN_VECTOR_BUILDS)
  endif()
endif()

if(COTRAIN_SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

function(add_kernel job build source destination)
  set(target ${job}_${build})
  python_add_library(${target} MODULE ${source} WITH_SOABI)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${job} LIBRARY_OUTPUT_DIRECTORY ${build})
  target_compile_options(${target} PRIVATE ${${build}_flags})
  target_compile_definitions(${target} PRIVATE NPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION)
  target_include_directories(${target} PRIVATE cext)
  target_link_libraries(${target} PRIVATE Python::NumPy)
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()

# Each .pyx is translated once, and its C is compiled once for each instruction set. Cython also
# lists a module in sys.modules under its compiled name, so that must be no build's real name.
file(GLOB kernels CONFIGURE_DEPENDS cext/*.pyx)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM job)
  cython_transpile(${kernel} LANGUAGE C OUTPUT_VARIABLE source
    CYTHON_ARGS --directive ${directives} --module-name cotrain.kernels._any_build.${job}
                -I ${CMAKE_CURRENT_SOURCE_DIR}/cext)
  add_kernel(${job} base ${source} cotrain/kernels/_native)
  if(NOT job STREQUAL "cpu")
    foreach(build IN LISTS vector_builds)
      add_kernel(${job} ${build} ${source} cotrain/kernels/_native/${build})
      add_dependencies(${job}_${build} ${job}_base)
    endforeach()
  endif()
endforeach()
