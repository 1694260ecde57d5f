cmake_minimum_required(VERSION 3.16)
project(scale CXX)

set(CANN $ENV{ASCEND_HOME_PATH})
option(FORGET_WAIT "Leave out the wait between the two streams" OFF)

add_executable(scale scale.cpp)
target_compile_options(scale PRIVATE -Wall -Wextra -Werror $<$<BOOL:${FORGET_WAIT}>:-DFORGET_WAIT>)
target_include_directories(scale PRIVATE ${CANN}/include)
target_link_directories(scale PRIVATE ${CANN}/lib64)
target_link_libraries(scale PRIVATE ascendcl ${CANN}/lib64/libnnopbase.so opapi)

enable_testing()
add_test(NAME scale COMMAND scale)
