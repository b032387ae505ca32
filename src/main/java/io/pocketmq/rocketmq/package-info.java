/** A broker on Apache RocketMQ, and forwarding to it. It needs the optional {@code rocketmq-client}. */
@NullMarked
package io.pocketmq.rocketmq;

import org.jspecify.annotations.NullMarked;
