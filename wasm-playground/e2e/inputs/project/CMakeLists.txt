add_executable(app src/main.cpp)
target_include_directories(app PRIVATE include)
