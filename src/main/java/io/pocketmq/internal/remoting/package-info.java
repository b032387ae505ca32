/** RocketMQ's remoting protocol: frames, their JSON, and the sockets that carry them. It knows nothing of the store. */
@NullMarked
package io.pocketmq.internal.remoting;

import org.jspecify.annotations.NullMarked;
