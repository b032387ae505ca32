/** PocketMQ, its peers and two baselines behind one interface, and the messages that they are all given. */
package io.pocketmq.bench.contender;
