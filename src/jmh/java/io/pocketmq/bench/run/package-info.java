/** The program behind {@code bin/bench}: which benchmarks are compared, the running of them, and the report. */
package io.pocketmq.bench.run;
