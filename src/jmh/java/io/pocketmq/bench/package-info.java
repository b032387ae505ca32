/**
 * The JMH benchmarks, which {@code bin/bench} runs. Each shot does a fixed amount of work, so that every contender writes
 * the same volume and disk use is bounded, and checks what arrived.
 */
package io.pocketmq.bench;
