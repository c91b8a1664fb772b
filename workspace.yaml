load_from:
  - python_module: restock.pipelines.definitions
