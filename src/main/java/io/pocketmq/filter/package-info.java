/** Filters that choose messages by tag or by a condition on their properties. */
@NullMarked
package io.pocketmq.filter;

import org.jspecify.annotations.NullMarked;
