/** Store and forward, whatever the upstream is. It stands on the public consumer API alone. */
@NullMarked
package io.pocketmq.internal.forward;

import org.jspecify.annotations.NullMarked;
