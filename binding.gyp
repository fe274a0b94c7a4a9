{
  "targets": [
    {
      "target_name": "visual_words",
      "sources": ["<!@(node scripts/build-config.cjs sources)"],
      "include_dirs": ["<!@(node scripts/build-config.cjs includes)"],
      "defines": ["<!@(node scripts/build-config.cjs defines)"],
      "cflags_cc!": ["-fno-exceptions", "-fno-rtti", "-std=gnu++17", "-std=gnu++20"],
      "cflags_c": ["<!@(node scripts/build-config.cjs cflags)"],
      "cflags_cc": ["<!@(node scripts/build-config.cjs cxxflags)"],
      "ldflags": ["<!@(node scripts/build-config.cjs ldflags)", "<!@(node scripts/build-config.cjs exports ..)"],
      "xcode_settings": {
        "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
        "GCC_ENABLE_CPP_RTTI": "YES",
        "MACOSX_DEPLOYMENT_TARGET": "11.0",
        "OTHER_CFLAGS": ["<!@(node scripts/build-config.cjs cflags)"],
        "OTHER_CPLUSPLUSFLAGS": ["<!@(node scripts/build-config.cjs cxxflags)"],
        "OTHER_LDFLAGS": ["<!@(node scripts/build-config.cjs exports)"]
      }
    }
  ]
}
