-- A saved run in version 1 of the format. Every later Tercel must read it, so never change this file.
PRAGMA application_id = 1416782700;
PRAGMA user_version = 1;

CREATE TABLE run (
  title TEXT NOT NULL, steps INTEGER NOT NULL, threads INTEGER NOT NULL, runs INTEGER NOT NULL,
  median_us REAL NOT NULL, peak_gflops REAL NOT NULL, peak_gbytes_per_second REAL NOT NULL);
CREATE TABLE steps (
  step INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, kernel TEXT NOT NULL, dynamic_cause TEXT,
  median_us REAL NOT NULL, p10_us REAL NOT NULL, p90_us REAL NOT NULL,
  flops INTEGER, bytes INTEGER NOT NULL, share_of_peak REAL, live_bytes INTEGER NOT NULL);
CREATE TABLE nodes (
  step INTEGER NOT NULL REFERENCES steps, position INTEGER NOT NULL, name TEXT NOT NULL,
  PRIMARY KEY (step, position));
CREATE TABLE tensors (
  step INTEGER NOT NULL REFERENCES steps, role TEXT NOT NULL, position INTEGER NOT NULL, type TEXT, shape TEXT,
  PRIMARY KEY (step, role, position));

INSERT INTO run VALUES ('net.onnx', 2, 4, 250, 33.5, 90.0, 20.5);
INSERT INTO steps VALUES
  (0, 'dense', 'MatMul', 'gemm', NULL, 20.25, 19.5, 24.0, 1024, 2240, 0.25, 128),
  (1, 'repeat', 'Loop', 'subgraph', 'the data that reaches node ''repeat'' (Loop)', 12.5, 11.0, 15.0, NULL, 392, NULL, 384);
INSERT INTO nodes VALUES (0, 0, 'dense'), (0, 1, 'relu'), (1, 0, 'repeat');
INSERT INTO tensors VALUES
  (0, 'input', 0, 'float', '[1,16]'), (0, 'input', 1, 'float', '[16,32]'), (0, 'output', 0, 'float', '[1,32]'),
  (1, 'input', 0, 'int64', '[]'), (1, 'input', 1, 'float', '[1,32]'), (1, 'output', 0, NULL, NULL);
