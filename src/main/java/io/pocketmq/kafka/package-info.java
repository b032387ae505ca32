/** Forwarding to Apache Kafka. It needs the optional {@code kafka-clients}. */
@NullMarked
package io.pocketmq.kafka;

import org.jspecify.annotations.NullMarked;
