/** What a consumer builder collects, shared by every broker. */
@NullMarked
package io.pocketmq.internal.spec;

import org.jspecify.annotations.NullMarked;
