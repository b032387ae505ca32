/** What the log adds up to: topics, groups, progress and held messages. It changes only by applying records, under the append lock. */
@NullMarked
package io.pocketmq.internal.state;

import org.jspecify.annotations.NullMarked;
