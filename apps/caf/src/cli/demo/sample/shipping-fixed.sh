# Prints the shipping cost of an order. Usage: sh shipping.sh TOTAL
if [ "$1" -ge 50 ]; then echo "free"; else echo "flat rate: 5"; fi
