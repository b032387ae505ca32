/** The accounts that the RocketMQ endpoint checks, with the rules of RocketMQ 4, and how a store keeps them. */
@NullMarked
package io.pocketmq.internal.acl;

import org.jspecify.annotations.NullMarked;
